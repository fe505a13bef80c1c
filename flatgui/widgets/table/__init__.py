"""The table of results that can be sorted, filtered and reviewed."""
