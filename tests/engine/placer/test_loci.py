from itertools import pairwise

import numpy as np

from flatengine.placer.evidence.columns import Candidates
from flatengine.placer.evidence.records import CANDIDATE
from flatengine.placer.search.loci import split_chained_loci


def parted(*pairs):
    """Each candidate is (first mate's range, second's, log-likelihood), and all of a pair come as one locus."""
    rows = [row for pair in pairs for row in pair]
    records = np.zeros(len(rows), CANDIDATE)
    for record, (first, second, likelihood) in zip(records, rows, strict=True):
        record["starts"], record["ends"] = zip(first, second or first, strict=True)
        record["sequence_loglik"], record["locus_key"], record["loci"] = likelihood, 130, (0, 0 if second else -1)
    offsets = np.cumsum([0, *map(len, pairs)])
    split_chained_loci(Candidates(records, None, offsets, None, None))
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


def naive_loci(records):
    """For each candidate of one pair, the candidate that leads each mate's locus."""
    leaders = [[None, None] for _ in records]
    ranking = sorted(range(len(records)), key=lambda number: -records[number]["sequence_loglik"])
    for mate in range(2):
        starts, ends, loci = (records[field][:, mate] for field in ("starts", "ends", "loci"))
        for best in (number for number in ranking if leaders[number][mate] is None):
            for other in ranking:
                overlaps = starts[other] < ends[best] and starts[best] < ends[other]
                if leaders[other][mate] is None and loci[other] == loci[best] and overlaps:
                    leaders[other][mate] = best
    return [tuple(each) for each in leaders]


def ranks(keys):
    return [sorted(set(keys)).index(key) for key in keys]


def test_loci_are_split_as_by_a_plain_greedy_search():
    rng = np.random.default_rng(1)
    offsets = np.cumsum([0, *rng.integers(0, 9, 300)])
    records = np.zeros(offsets[-1], CANDIDATE)
    records["starts"] = 10 * rng.integers(0, 30, (len(records), 2))  # so that ranges often touch
    records["ends"] = records["starts"] + 10 * rng.integers(3, 20, (len(records), 2))
    records["loci"], records["locus_key"] = rng.integers(0, 2, (len(records), 2)), records["starts"][:, 0] + 20
    records["sequence_loglik"] = -rng.integers(0, 6, len(records))
    original, split = records.copy(), 0
    split_chained_loci(Candidates(records, None, offsets, None, None))
    for first, end in pairwise(offsets):
        before, after = original[first:end], records[first:end]
        if first == end or (before["starts"].max(axis=0) < before["ends"].min(axis=0)).all():
            assert (before == after).all()
            continue
        leaders = naive_loci(before)
        assert after["locus"].tolist() == ranks(leaders)
        assert after["loci"].T.tolist() == [ranks(column) for column in zip(*leaders, strict=True)]
        for key, new_key, (leader, _) in zip(before["locus_key"], after["locus_key"], leaders, strict=True):
            start, stop = before["starts"][leader, 0], before["ends"][leader, 0]
            assert new_key == (key if start <= key < stop else start)
        split += len(set(leaders)) > len(np.unique(before["loci"], axis=0))
    assert split > 100


def test_a_batch_with_no_candidates_is_left_alone():
    assert len(parted([], [])) == 0
