"""The fragments that take each junction or pass its ends, against a count that walks along every read."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from flatengine.genome.coordinates import positions_of
from flatengine.placer.stored.old_versions import open_run_folder
from flatengine.placer.stored.review import Review
from flatengine.placer.stored.splice_counts import COUNTS, MIN_OVERHANG, Introns, SpliceCounter
from flatengine.verdicts import Verdicts


@pytest.fixture(scope="module")
def review(spliced):
    return Review(open_run_folder(spliced.folder), Verdicts())


@pytest.fixture(scope="module")
def introns(spliced, review):
    table = review.junctions
    is_forward = (table["strand"] == "+").to_numpy()
    return Introns(table["junction_id"].to_numpy(), *positions_of(spliced.stored.contigs, table), is_forward)


def steps_of(blocks):
    """From each base of a candidate's reads to the next, but for those near a read's end."""
    steps = set()
    for mate in range(2):
        bases = [at for block in blocks[blocks["mate"] == mate] for at in range(block["start"], block["end"])]
        steps.update(pairwise(bases[MIN_OVERHANG - 1 : len(bases) - MIN_OVERHANG + 1]))
    return steps


def naive_counts(placed, introns, library_strand):
    evidence, counts = placed.evidence, Counter()
    for number, candidate in enumerate(evidence.candidates.records):
        steps = steps_of(evidence.blocks.records[slice(*evidence.blocks.offsets[number : number + 2])])
        sense, posterior = library_strand * (-1 if candidate["reverse"][0] else 1), placed.choice.posteriors[number]
        for junction, start, end, is_forward in zip(*introns, strict=True):
            counts[junction, "spliced"] += posterior * ((start - 1, end) in steps)
            strand = 1 if is_forward else -1
            for name, point in ("unspliced_start", start), ("unspliced_end", end):
                if (point - 1, point) not in steps or sense == -strand:
                    continue
                if candidate["strand"] == -strand:
                    counts[junction, "opposed"] += posterior * (sense == 0)
                else:
                    counts[junction, name] += posterior
                    counts[junction, "linked"] += posterior * (candidate["strand"] == strand)
    return counts


def counted(introns, parts, strand=0):
    counter = SpliceCounter(introns)
    for placed, originals, shares in parts:
        counter.add(placed, strand, np.full(len(placed.choice.chosen), originals), shares)
    return counter.counts()


@pytest.mark.parametrize("strand", [0, 1, -1])
def test_they_are_those_of_a_walk_along_each_candidate(review, introns, strand):
    placed = review.applier.choose(review.kept.take(np.arange(1500) + 2000 * strand + 2000))
    counts = counted(introns, [(placed, True, None)], strand).unpivot(COUNTS, index="junction_id")
    ours, naive = (
        Counter({(id, name): count for id, name, count in counts.rows()}),
        naive_counts(placed, introns, strand),
    )
    assert ((placed.choice.posteriors > 0.05) & (placed.choice.posteriors < 0.95)).any()
    assert sum(count for (_, name), count in naive.items() if name == "unspliced_end") > 10
    assert [ours[key] for key in ours | naive] == pytest.approx([naive[key] for key in ours | naive], abs=0.01)


def test_copies_count_once_by_their_ends_or_their_umis(review, introns):
    placed = review.applier.choose(review.kept.take(np.arange(1000)))
    once = counted(introns, [(placed, True, None)])
    by_ends = counted(introns, [(placed, True, None), (placed, False, None), (placed, False, None)])
    by_umis = counted(introns, [(placed, True, np.full(1000, 0.5))] * 2)
    for counts in by_ends, by_umis:
        assert counts.select(pl.col(COUNTS)).to_numpy() == pytest.approx(once.select(COUNTS).to_numpy(), abs=0.01)
