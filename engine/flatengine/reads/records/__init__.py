"""What both kinds of reader take from a file's records: bases, qualities, counts, UMIs and read groups."""
