import tracemalloc

import numpy as np
import polars as pl
import pytest

from flatengine.counts.genes import GeneCounter, GeneIndex
from flatengine.counts.matrices import gene_matrix, junction_matrix
from tests.annotations import annotation_of, gtf


@pytest.fixture
def counter_and_add(tmp_path, make_genome):
    genome = make_genome({"chr1": "ACGT" * 500, "chr2": "ACGT" * 100})
    text = gtf("A", [(1, 100), (201, 400)]) + gtf("B", [(301, 600)], "-") + gtf("C", [(1901, 2500)])
    index = GeneIndex(annotation_of(tmp_path, text + gtf("Alu", [(1, 900)], biotype="repeat")), genome)
    counter = GeneCounter(index)

    def add(blocks, probability=1.0, strand=0, times=1):
        starts, ends = np.array(blocks * times).T + genome.starts[0]
        placements, strands = np.repeat(np.arange(times), len(blocks)), np.full(times, strand)
        counter.add(*index.best_genes(placements, starts, ends, strands), np.full(times, probability))

    return counter, add


def counts(counter):
    return dict(zip(("A", "Alu", "B", "C"), counter.counts(), strict=True))


def test_probabilities_go_to_the_gene_with_most_of_the_bases(counter_and_add):
    counter, add = counter_and_add
    add([(80, 100), (200, 330)], 0.6)
    add([(100, 200)], 0.4)  # exactly the intron
    assert counts(counter) == {"A": 0.6, "Alu": 0, "B": 0, "C": 0}
    add([(350, 450)], 0.3)
    add([(350, 450)], strand=1)
    add([(2010, 2050)])  # on the next contig, though C's exon runs on
    assert counts(counter) == {"A": 1.6, "Alu": 0, "B": 0.3, "C": 0}


def test_genes_that_tie_share_by_their_abundance(counter_and_add):
    counter, add = counter_and_add
    add([(10, 60)], times=300)
    add([(500, 550)], times=100)
    add([(320, 370)], times=100)
    assert counts(counter) == pytest.approx({"A": 375, "Alu": 0, "B": 125, "C": 0}, abs=0.2)


def test_matrices_have_whole_numbers_and_a_column_for_each_sample():
    samples = ("gene", np.array([1.6, 0.2])), ("^b$", np.array([1.6, 0]))
    assert gene_matrix(pl.Series(["A", "B"]), samples).to_dict(as_series=False) == {
        "gene": ["A", "B"],
        "gene_": [2, 0],
        "^b$": [2, 0],
    }
    called = pl.DataFrame({"junction_id": [0, 1, 2], "contig": "c", "start": [9, 5, 7], "end": 50, "strand": "+"})
    found = pl.DataFrame({"junction_id": [0, 1, 3], "reads": [3.1, 8.0, 2.0]})
    rows = junction_matrix(called, [("a", found[:1]), ("b", found)], "reads").rows()
    assert rows == [("c", 5, 50, "+", 0, 8), ("c", 9, 50, "+", 3, 3)]


def test_a_further_sample_takes_no_memory_for_the_genes_that_it_lacks(tmp_path, make_genome):
    annotation = annotation_of(tmp_path, "".join(gtf(f"G{n}", [(n + 1, n + 1)]) for n in range(20_000)))
    index, one = GeneIndex(annotation, make_genome({"chr1": "ACGT" * 5000})), np.zeros(1, np.int64)
    counters = [GeneCounter(index) for _ in range(50)]
    counters[0].add(one, one, np.ones(1))
    tracemalloc.start()
    for counter in counters:
        counter.add(one, one, np.ones(1))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 8 * 20_000
