"""The distribution of a flow's signal for each run length, and its estimation. Vacic et al. 2008, §7."""
