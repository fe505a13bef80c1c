"""Files of reads.

The modules here give the two forms that reads take, `flows.FlowReads` for matching and `batch.ReadBatch` for placement,
and tell files apart. The readers are in `flowgrams` and `fragments`, and what they share is in `records`.
"""
