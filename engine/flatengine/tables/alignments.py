"""The columns in which both jobs give the reads of a region. As in SAM, everything runs along the plus strand."""

import polars as pl

EDIT_KIND = pl.Enum(["mismatch", "insertion", "deletion", "intron", "clip"])
EDIT = pl.Struct(
    {
        "kind": EDIT_KIND,
        "position": pl.Int64(),  # its first base on the contig; for an insertion or a clip, the base that follows it
        "offset": pl.Int32(),  # bases of the read that precede it
        "length": pl.Int32(),  # 1 for a mismatch
        "reference": pl.String(),  # the genome's bases, for a mismatch or a deletion
        "flow": pl.Int16(),  # from 1, the flow that the hit reads at another length than was called; else null
    }
)
ALIGNMENTS = pl.Schema(
    {
        "read_id": pl.Int64(),  # of the read or pair, within the run
        "sample": pl.String(),
        "read": pl.String(),
        "mate": pl.Int8(),  # 1 or 2; null for a single read
        "count": pl.Int32(),  # reads that the row stands for: 1 unless the file was collapsed
        "contig": pl.String(),
        "start": pl.Int64(),
        "end": pl.Int64(),
        "strand": pl.String(),
        "probability": pl.Float64(),  # that this is the read's locus
        "bases": pl.String(),  # clipped ones too
        "edits": pl.List(EDIT),  # in the order of `offset`
    }
)
