"""The job's passes over all reads: a survey for plain junctions, the full search, and the report."""
