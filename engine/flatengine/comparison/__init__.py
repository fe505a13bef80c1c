"""What differs between two groups of samples."""
