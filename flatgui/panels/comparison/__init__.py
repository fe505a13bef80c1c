"""The Compare panel: whether the samples are sound, and what differs between two groups of them."""
