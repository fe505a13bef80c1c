"""The evidence at one site: a dot for each read, the model's curves, and the answer in a sentence."""
