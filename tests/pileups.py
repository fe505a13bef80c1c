"""What a region's view must say, worked out a read and a base at a time from `Run.alignments`."""

from collections import Counter

import numpy as np

from flatengine.genome.locus import Locus
from flatengine.tracks.view import ALLELES


def columns_of(row, reference):
    """A read's (position, allele) pairs. Its base there is "=" where it is the reference's. Gaps stand leftmost."""
    edits, columns, position, offset = row["edits"], [], row["start"], 0
    floor = position + 1  # no gap passes the edit before it, or the first base
    for edit in [*edits, {"kind": "clip", "position": row["end"] + 1, "length": 0}]:
        kind, at, length = edit["kind"], edit["position"], edit["length"]
        columns += [(place, "=") for place in range(position, at)]
        offset, position = offset + at - position, at
        gap = row["bases"][offset : offset + length] if kind == "insertion" else reference[at - 1 : at - 1 + length]
        moved = 0
        while row["mate"] is None and kind in ALLELES and at - moved > floor and reference[at - moved - 2] == gap[-1]:
            gap, moved = gap[-1] + gap[:-1], moved + 1
        if kind == "mismatch":
            columns.append((at, row["bases"][offset]))
        elif kind == "insertion":
            columns.append((at - moved, kind))
        elif kind == "deletion":
            del columns[len(columns) - moved :]
            columns += [(at - moved + step, kind if step < length else "=") for step in range(length + moved)]
        position += length * (kind in ("mismatch", "deletion", "intron"))
        offset += length * (kind in ("mismatch", "insertion", "clip"))
        floor = position - moved + 1
    return columns


def pileup(rows, reference, is_weighted=True):
    """Depth as [strand, base] and alleles as [strand, allele, base], over a whole contig."""
    depth, alleles = np.zeros((2, len(reference))), np.zeros((2, len(ALLELES), len(reference)))
    for row in rows.iter_rows(named=True):
        strand, weight = "+-".index(row["strand"]), row["count"] * (row["probability"] if is_weighted else 1)
        for position, allele in columns_of(row, reference):
            depth[strand, position - 1] += weight * (allele not in ("deletion", "insertion"))
            if allele != "=":
                alleles[strand, ALLELES.index(allele), position - 1] += weight
    return depth, alleles


def spelt(row, reference):
    """A drawn read's bases, from its edits and the reference."""
    parts, position = [], row["start"]
    for edit in row["edits"]:
        parts += [reference[position - 1 : edit["position"] - 1], edit["bases"] or ""]
        position = edit["position"] + edit["length"] * (edit["kind"] in ("mismatch", "deletion", "intron"))
    return "".join(parts) + reference[position - 1 : row["end"]]


def assert_counts(run, contig, reference, depth, alleles, samples=None, **options):
    """At every zoom, and at ranges that begin and end anywhere."""
    rng = np.random.default_rng(1)
    for start, end in [(1, len(reference)), *np.sort(rng.integers(1, len(reference) + 1, (3, 2))).tolist()]:
        for bins in (10**6, 700, 30, 3):
            view = run.region_view(Locus(contig, start, end), samples, bins=bins, max_reads=0, **options)
            edges = view.edges - 1
            assert edges[0] < start <= edges[1] and edges[-2] < end <= edges[-1] and len(edges) <= bins + 2
            means = np.add.reduceat(depth[:, : edges[-1]], edges[:-1], axis=1) / np.diff(edges)
            np.testing.assert_allclose(view.depth, means, atol=1e-3)
            if view.bin_width == 1:
                np.testing.assert_allclose(view.alleles, alleles[:, :, start - 1 : end], atol=1e-3)


def drawn_counts(reads, reference):
    counts = Counter()
    for row in reads.iter_rows(named=True):
        counts[row["start"], row["end"], row["strand"], spelt(row, reference)] += row["count"]
    return counts


def aligned_counts(rows):
    counts = Counter()
    for *key, count in rows["start", "end", "strand", "bases", "count"].iter_rows():
        counts[tuple(key)] += count
    return counts


def placed_depths(stored, start, end, sample=None):
    """On the first contig of a `StoredPlacement`, without its genome."""
    samples = [sample] if sample else [each.name for each in stored.summary.samples]
    return stored.track(stored.tracks(lambda: None), samples).depths(0, start, end).tolist()
