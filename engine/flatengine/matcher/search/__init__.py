"""Finding a flowgram's loci: the short search of Vacic et al. 2008, and seed-and-extend for what it cannot find."""
