"""What a matching run keeps on disk."""
