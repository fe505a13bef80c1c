"""Whether the samples are sound: their measures side by side, a PCA, and those that are unlike the rest."""
