"""The Coverage panel: how well each reference and contig is covered, above the browser."""
