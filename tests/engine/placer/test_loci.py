import numpy as np

from flatengine.placer.evidence.columns import Candidates
from flatengine.placer.evidence.records import CANDIDATE
from flatengine.placer.priors.expression import Units
from flatengine.placer.search.loci import part_chained_loci


def parted(*pairs):
    """Each candidate is (first mate's range, second's, log-likelihood), and all of a pair come as one locus."""
    rows = [row for pair in pairs for row in pair]
    records = np.zeros(len(rows), CANDIDATE)
    for record, (first, second, likelihood) in zip(records, rows, strict=True):
        record["starts"], record["ends"] = zip(first, second or first, strict=True)
        record["sequence_loglik"], record["locus_key"], record["loci"] = likelihood, 130, (0, 0 if second else -1)
    offsets = np.cumsum([0, *map(len, pairs)])
    part_chained_loci(Candidates(records, None, offsets, None, None))
    return records


def test_copies_that_a_false_intron_chains_become_loci_of_their_own():
    here, there = ((100, 260), (300, 375), -4), ((9100, 9260), (9300, 9375), -5)
    records = parted([], [here], [here, ((100, 9260), (300, 375), -20), there], [there, here])
    assert records["locus"].tolist() == [0, 0, 0, 1, 0, 1]
    assert records["loci"].tolist() == [[number] * 2 for number in records["locus"]]
    assert records["locus_key"].tolist() == [130, 130, 130, 9100, 9100, 130]


def test_variants_of_an_end_stay_together_and_a_missing_mate_stays_missing():
    records = parted([((100, 175), None, 0), ((100, 900), None, -3), ((5000, 5075), None, -1)])
    assert records["locus"].tolist() == [0, 0, 1]
    assert records["loci"][:, 1].tolist() == [-1] * 3


def test_a_batch_with_no_candidates_is_left_alone():
    assert len(parted([], [])) == 0


def test_a_thin_shoulder_adds_little_to_a_unit():
    """Two copies of 400 fragments at depth 100; the second has as long a stretch again at depth 5."""
    islands, spans = np.array([0, 1, 1]), 64 * np.array([100, 100, 5])
    units, anchors = Units(0, islands, spans, np.arange(2), *np.zeros((2, 2))), np.repeat([0, 1, 2], [400, 400, 20])
    units.add([units.measure(anchors, np.ones(len(anchors)), np.arange(len(anchors) + 1))])
    plain, shouldered = units.sizes()[0]
    assert 4 < plain < shouldered < 1.25 * plain
