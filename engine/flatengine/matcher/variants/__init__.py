"""Variants from the pooled likelihoods of a run's reads. `calling.py` has the steps in order."""
