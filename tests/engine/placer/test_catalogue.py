import math
import random

import numpy as np
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.introns.lengths import DEFAULT_PRIOR
from flatengine.placer.priors import catalogue as catalogue_module
from flatengine.placer.priors.catalogue import KeySet, introns_of, junction_keys
from tests import transcriptomes
from tests.placements import catalogue_of, default_model


@pytest.fixture(scope="module")
def study(make_genome):
    """A genome, its text, and its true introns with their strands."""
    builder = transcriptomes.Builder(1)
    genes = [builder.add(builder.parts([80] * 4, [70, 400, 3500]), strand=strand) for strand in "+-"]
    genome = make_genome(builder.contigs)
    origin = int(genome.starts[0])
    introns = {
        (origin + start - 1, origin + end): 1 if gene.strand == "+" else -1
        for gene in genes
        for _, start, end in transcriptomes.introns_of(gene)
    }
    return genome, "N" * origin + builder.sequence, introns


def naive_log_odds(sites, bases):
    """Of an intron with 4 bases before it and 2 after, read in the direction of transcription."""
    codes = ["ACGT".index(base) for base in bases]
    total = sites.motifs[int("".join(map(str, codes[4:6] + codes[-4:-2])), 4)]
    for table, flank in zip(sites.flanks, (codes[:12], codes[-26:]), strict=True):
        total += sum(table[position, 4 * flank[position - 1] + flank[position]] for position in range(1, len(flank)))
    return total


def test_prior_odds_are_the_lengths_probability_times_the_sites_odds_on_the_better_strand(study):
    (genome, text, true), rng = study, random.Random(1)
    starts = [int(genome.starts[0]) + start for start in rng.sample(range(100, 5000), 40)]
    introns = sorted({*true, *((start, start + rng.randrange(30, 4000)) for start in starts)})
    catalogue, sites = catalogue_of(genome, introns), default_model(genome).sites
    entries = catalogue.sites.entries
    for (start, end), entry, strand in zip(introns, entries[catalogue.entries], catalogue.strands, strict=True):
        forward = naive_log_odds(sites, text[start - 4 : end + 2])
        reverse = naive_log_odds(sites, reverse_complement(text[start - 2 : end + 4]))
        expected = DEFAULT_PRIOR.probabilities(end - start) * math.exp(max(forward, reverse)) / 2
        assert math.log(entry["prior_odds"]) == pytest.approx(math.log(expected), abs=1e-4)
        assert entries["prior_odds"][entry["other_end"]] == entry["prior_odds"]
        assert strand == (1 if forward >= reverse else -1) == true.get((start, end), strand)


def test_each_junction_has_an_entry_for_each_end_in_order_of_position(study):
    introns = [(900, 1000), (900, 1200), (950, 1000), (2000, 2020)]
    catalogue = catalogue_of(study[0], introns[1:], annotated=introns[:2])
    entries = catalogue.sites.entries
    own = entries[catalogue.entries]
    assert own[["position", "partner"]].tolist() == introns
    assert entries[own["other_end"]][["position", "partner"]].tolist() == [(-end, -start) for start, end in introns]
    assert (np.diff(entries["position"]) >= 0).all()
    assert catalogue.annotated.tolist() == [True, True, False, False]


def test_keys_leave_out_the_lengths_that_no_intron_has():
    starts, ends = introns_of(junction_keys(np.full(4, 5 * 10**9), 5 * 10**9 + np.array([19, 20, 10**6, 10**6 + 1])))
    assert (starts.tolist(), (ends - starts).tolist()) == ([5 * 10**9] * 2, [20, 10**6])


def test_a_set_of_keys_is_the_union_of_its_parts(monkeypatch):
    monkeypatch.setattr(catalogue_module, "_MERGE_AT", 20)
    parts, keys = np.random.default_rng(1).integers(300, size=(30, 8)), KeySet()
    assert keys.keys().tolist() == []
    for part in parts:
        keys.add(part)
    assert keys.keys().tolist() == sorted(set(parts.ravel().tolist()))
