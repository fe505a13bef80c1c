"""The figures of a comparison between groups."""
