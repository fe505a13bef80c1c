"""Hits in the formats that are no tables. All leave out the rejected."""

from pathlib import Path

from flatengine.core.jobs import Job, Workers
from flatengine.exports.intervals import write_hits_bed, write_hits_gff3
from flatengine.runs.matching.hit_rows import HitRows


def write_hit_file(hits: HitRows, path: Path, kind: str, workers: Workers) -> Job[list[str]]:
    """Returns notes for the user. Kernels are loaded only for the format that needs them."""
    if kind == "bed":
        yield from write_hits_bed(hits.counted(), path)
    elif kind == "gff3":
        yield from write_hits_gff3(hits.counted(), path)
    elif kind == "fasta":
        from flatengine.exports.sequences import write_corrected_reads

        yield from write_corrected_reads(hits, path)
    else:
        from flatengine.exports.hit_records import write_hits_bam

        return (yield from write_hits_bam(hits, path, workers))
    return []
