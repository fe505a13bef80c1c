"""Checking and correcting a layout by local alignments of the untrimmed reads."""
