"""What a variant does to a gene and its protein."""
