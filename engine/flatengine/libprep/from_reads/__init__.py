"""Guessing a layout from the reads alone, with no reference."""
