from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from flatengine.counts.umi_neighbours import distant_parent_reads, letters_of, neighbours
from flatengine.counts.umis import count_molecules
from flatengine.simulator.sequences import substitute


def rows_of(reads, locus=0):
    return pl.DataFrame({"umi": list(reads), "reads": list(reads.values()), "locus": locus, "variant": 0})


def molecules(reads):
    return count_molecules(rows_of(reads)).counts.round(1).tolist()


def simulated(count, length, reads, misread, seed=0):
    """The UMIs read from `count` molecules, each `reads` times on average."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=(count, length)).repeat(1 + rng.poisson(reads - 1, count), axis=0)
    codes = (codes + (rng.random(codes.shape) < misread) * rng.integers(1, 4, codes.shape)) % 4
    return Counter(np.frombuffer(b"ACGT", np.uint8)[codes].view(f"S{length}").ravel().astype(str).tolist())


def differ_by_one(one, other):
    return sum(a != b for a, b in zip(one, other, strict=True)) == 1


def naive_directional(reads):
    left, clusters = dict(reads.most_common()), 0
    while left:
        reached, clusters = [next(iter(left))], clusters + 1
        del left[reached[0]]
        for umi in reached:
            for other in [each for each in left if differ_by_one(umi, each) and reads[umi] >= 2 * reads[each] - 1]:
                reached.append(other)
                del left[other]
    return clusters


def test_neighbours_are_the_pairs_of_one_place_that_differ_in_one_letter():
    rng = np.random.default_rng(1)
    tags = sorted({(int(rng.integers(2)), "".join(rng.choice(list("ACGTN"), 3))) for _ in range(200)})
    loci, umis = zip(*tags, strict=True)
    found = zip(*neighbours(np.array(loci), letters_of(pl.Series(umis))), strict=True)
    pairs = combinations(range(len(tags)), 2)
    expected = [(a, b) for a, b in pairs if loci[a] == loci[b] and differ_by_one(umis[a], umis[b])]
    assert sorted(tuple(sorted(pair)) for pair in found) == expected


@pytest.mark.parametrize("seed", range(3))
def test_long_umis_count_no_worse_than_by_the_directional_method(seed):
    reads = simulated(150, 12, 5, 0.01, seed)
    assert 149.9 <= count_molecules(rows_of(reads)).counts.sum() <= naive_directional(reads) + 0.3
    assert len(reads) > 200


def test_a_neighbour_with_about_as_many_reads_is_a_molecule_of_its_own():
    assert molecules({"AAAACCCCGG": 40, "AAAACCCCGT": 30, "AAAACCCCTG": 3, "AAAACCCTTG": 1}) == [1, 1, 0, 0]


def test_distant_parents_are_two_substitutions_or_an_indel_away():
    rng = np.random.default_rng(2)
    tags = sorted({(int(rng.integers(2)), "".join(rng.choice(list("ACGT"), 7))) for _ in range(300)})
    reads = rng.integers(1, 50, len(tags))

    def are_near(one, other):
        shortened = [{umi[:at] + umi[at + 1 :] for at in range(7)} for umi in (one, other)]
        return sum(a != b for a, b in zip(one, other, strict=True)) <= 2 or set.intersection(*shortened)

    parents = [(*tag, count) for tag, count in zip(tags, reads, strict=True) if count > 30]
    expected = [
        max((n for at, other, n in parents if at == locus and are_near(umi, other)), default=0) for locus, umi in tags
    ]
    loci, umis = zip(*tags, strict=True)
    assert distant_parent_reads(np.array(loci), letters_of(pl.Series(umis)), reads, reads > 30).tolist() == expected


@pytest.mark.parametrize(("count", "length"), [(300, 12), (100, 10), (100, 8)])
def test_deep_sequencing_adds_no_molecules(count, length):
    assert count_molecules(rows_of(simulated(count, length, 100, 0.01))).counts.sum() == pytest.approx(count, rel=0.05)


def test_a_umi_with_a_run_read_too_long_or_too_short_is_merged():
    reads = {"ACCGTAGGCTAT": 9, "ACCCGTAGGCTA": 1, "ACCGTAGCTATG": 2, "TGCATCAGTCCA": 1}
    assert molecules(reads) == [1, 0, 0, 1]


def test_true_molecules_that_are_near_a_parent_by_chance_are_kept():
    reads = simulated(200, 8, 10, 0, 1) + simulated(1000, 8, 1, 0, 2)
    assert count_molecules(rows_of(reads)).counts.sum() == pytest.approx(1200, rel=0.03)


def test_a_read_whose_umi_was_not_read_counts_as_the_others_of_its_place():
    rows = pl.concat([rows_of({"ACGTACGT": 6, "TTGGCCAA": 4, "NNNNNNNN": 5}), rows_of({"NNNNNNNN": 3}, locus=1)])
    found = count_molecules(rows)
    assert found.counts.round(1).tolist() == [1, 1, 1, 3] and found.by_read.tolist() == [False, False, False, True]


def test_an_n_fits_any_base():
    counts = molecules({"ACGTACGTAC": 1, "ACGNACGTAC": 2, "NNGTACGTAC": 1, "TTTTTTTTTN": 3})
    assert sum(counts[:3]) == pytest.approx(1, abs=0.11) and counts[3] == 1


def test_double_umis_lower_case_numbered_molecules_and_reads_without_any():
    assert molecules({"ACGTA-CCGGT": 2, "acgta+ccggt": 2, "17/A": 5, "18/A": 1, None: 3, "": 1}) == [
        0.5,
        0.5,
        1,
        1,
        3,
        1,
    ]
    assert molecules({"ACGT" * 10: 9, "ACGT" * 9 + "ACGA": 1, "ACGTACGT": 2}) == [1, 0, 1]


@pytest.mark.parametrize(("count", "length", "reads"), [(400, 4, 4), (1500, 6, 4), (3000, 6, 1), (20_000, 8, 2)])
def test_short_umis_that_are_mostly_in_use_still_give_the_number_of_molecules(count, length, reads):
    found = count_molecules(rows_of(simulated(count, length, reads, 0.003)))
    assert found.counts.sum() == pytest.approx(count, rel=0.12) and not len(found.saturated)


DESIGNS = {
    "NNNRYNNN": ["ACGT"] * 3 + ["AG", "CT"] + ["ACGT"] * 3,
    "no G": ["ACT"] * 8,
    "fixed bases within": ["ACGT"] * 3 + list("GGTT") + ["ACGT"] * 3,
    "uneven synthesis": ["AACCGGGGTTT"] * 6,
}


@pytest.mark.parametrize("design", DESIGNS)
def test_umis_that_are_not_all_equally_likely_still_give_the_number_of_molecules(design):
    rng = np.random.default_rng(3)
    umis = map("".join, zip(*(rng.choice(list(bases), 4000) for bases in DESIGNS[design]), strict=True))
    reads = Counter(substitute(umi, 0.002, rng) for umi in umis for _ in range(1 + rng.poisson(2)))
    assert count_molecules(rows_of(reads)).counts.sum() == pytest.approx(4000, rel=0.1)


def test_a_place_with_every_umi_in_use_is_reported():
    found = count_molecules(rows_of(simulated(5000, 4, 2, 0.003), locus=7))
    assert found.saturated.tolist() == [7] and 1000 < found.counts.sum() < 5000


def test_a_place_depends_neither_on_others_nor_on_the_order_of_rows():
    one, other = rows_of(simulated(300, 5, 2, 0.01, 1)), rows_of(simulated(900, 5, 3, 0, 2), locus=1)
    together = count_molecules(pl.concat([one, other]).reverse()).counts[::-1]
    assert together[: len(one)] == pytest.approx(count_molecules(one).counts)


def test_a_molecule_has_the_variant_of_most_of_its_reads():
    rows = {"umi": ["ACGTACGTAC"] * 2 + ["TTGGCCAATT"] * 2, "variant": [0, 1, 0, 1], "reads": [1, 3, 2, 2], "locus": 0}
    assert count_molecules(pl.DataFrame(rows)).counts.round(3).tolist() == [0, 1, 1, 0]
