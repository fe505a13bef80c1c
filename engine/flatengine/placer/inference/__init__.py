"""From likelihoods and priors to the posteriors of placements and junctions."""
