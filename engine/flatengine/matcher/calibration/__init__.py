"""What is learnt from a file's first reads: layout, signal model and reporting threshold."""
