"""Matching the reads batch by batch, into rows and totals."""
