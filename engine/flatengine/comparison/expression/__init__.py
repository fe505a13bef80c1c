"""Which genes or small RNAs differ in abundance between two groups."""
