import re

import numpy as np
import pytest
from Bio import SeqIO
from xopen import xopen

from flatengine.core.bases import reverse_complement
from flatengine.reads.flow_space import ION_ORDER, call_bases
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows
from flatengine.simulator.inserts import cut_insert, draw_inserts
from flatengine.simulator.long_reads import Bias, Haplotype, Variant, draw_fragments, sequence_fragments
from flatengine.simulator.pairs import Transcript, simulate_pairs, write_fastq
from flatengine.simulator.sequences import random_bases
from flatresources import example

GENOME = {"chr": random_bases(3_000, np.random.default_rng(0))}


def test_inserts_come_from_where_they_say():
    options = {"decoys": 0.1, "scraps": 0.3, "abundant": 0.3, "tails": 0.2}
    inserts = draw_inserts(GENOME, 300, **options)
    placed = [insert for insert in inserts if insert.contig]
    assert 150 < len(placed) < 230
    assert all(cut_insert(GENOME, i.contig, i.start, i.end, i.strand).sequence + i.tail == i.sequence for i in placed)
    assert inserts == draw_inserts(GENOME, 300, **options)


@pytest.mark.parametrize("order", ["TACG", ION_ORDER])
def test_flowgrams_spell_their_molecules(order):
    sequences = [insert.sequence for insert in draw_inserts(GENOME, 200)]
    quiet = simulate_flows(sequences, order=order, flows=300, noise=0)
    molecule = SMALL_RNA_LAYOUT.prefixes[0] + sequences[0] + SMALL_RNA_LAYOUT.adapter3
    assert call_bases((quiet.reads.values.row(0) + 50) // 100, quiet.reads.run.order) == molecule
    assert quiet.called == sequences
    assert 0.05 < np.mean(np.array(simulate_flows(sequences, order=order).called) != sequences) < 0.35


def test_long_reads_carry_their_haplotype_and_their_strands_bias():
    left, right = "GATTCGCATGC", "CTGACGTAGCT"
    longer, other = Variant("v", 11, "C", "CA"), Variant("v", 19, "TGA", "T")
    haplotypes = [Haplotype((longer, other), 0.25), Haplotype((), 0.75)]
    fragments = draw_fragments({"v": left + "AAAAAA" + right}, haplotypes, 200, lengths=None)
    assert 35 < sum(each.haplotype == 0 for each in fragments) < 65
    called = sequence_fragments(fragments, [Bias("v", 14, 0.8, "-")], noise=0).called
    found = {
        (f.haplotype, f.strand, c if f.strand == "+" else reverse_complement(c))
        for f, c in zip(fragments, called, strict=True)
    }
    assert found == {
        (0, "+", left + "A" * 7 + "CTCGTAGCT"),
        (0, "-", left + "A" * 8 + "CTCGTAGCT"),
        (1, "+", left + "A" * 6 + right),
        (1, "-", left + "A" * 7 + right),
    }


def test_fragments_cover_a_contig_to_its_ends():
    fragments = draw_fragments(GENOME, [Haplotype()], 400)
    assert np.bincount(np.concatenate([each.positions for each in fragments]))[1:].min() > 5
    for each in fragments:
        assert (
            cut_insert(GENOME, "chr", min(each.positions), max(each.positions), each.strand).sequence == each.sequence
        )


@pytest.mark.parametrize("sizes", [(200, 30), (60, 10)])
def test_mates_align_as_they_say(tmp_path, sizes):
    transcript = Transcript("gene", "chr", "-", ((101, 220), (401, 430), (901, 1_100)))
    pairs = simulate_pairs(GENOME, [transcript], 60, insert_size=sizes, substitutions=0, stranded=True)
    for mate in (mate for pair in pairs for mate in pair.mates):
        bases, place = reverse_complement(mate.sequence) if mate.reverse else mate.sequence, mate.start - 1
        for length, operation in ((int(n), letter) for n, letter in re.findall(r"(\d+)(\D)", mate.cigar)):
            assert operation != "M" or bases[:length] == GENOME["chr"][place : place + length]
            bases, place = bases[length * (operation != "N") :], place + length * (operation != "S")
        assert not bases
    assert any("180N30M470N" in pair.mates[0].cigar for pair in pairs)
    assert {(pair.mates[0].reverse, pair.mates[1].reverse) for pair in pairs} == {(False, True)}
    write_fastq(tmp_path / "1.fq.gz", tmp_path / "2.fq", pairs)
    for side, name in enumerate(("1.fq.gz", "2.fq")):
        with xopen(tmp_path / name) as file:
            assert [str(read.seq) for read in SeqIO.parse(file, "fastq")] == [p.mates[side].sequence for p in pairs]


def test_the_example_holds_the_papers_flowgram():
    reads = next(open_flows(example.SMALL_RNA_READS).batches())
    signals = reads.values.row(reads.names.as_strings().index_of(example.PAPER_READ))
    flows = "".join(f"({base},{value / 100:.2f})" for base, value in zip(reads.run.order, signals, strict=True))
    assert example.PAPER_FLOWGRAM in flows
