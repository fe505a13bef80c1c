"""Counting: fragments by gene, molecules by UMI, and count matrices over samples."""
