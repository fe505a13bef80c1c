"""The two searches over all reads: a survey for plain junctions, then the full search."""
