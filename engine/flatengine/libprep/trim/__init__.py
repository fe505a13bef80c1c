"""Trimming reads by a known layout."""
