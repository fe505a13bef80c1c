import random
from contextlib import suppress

import numpy as np
import pysam
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.reads.flow_space import ION_ORDER, repeat_order, run_lengths
from flatengine.reads.flowgrams.alignments import AlignmentFlows
from flatengine.reads.flows import MAX_VALUE, FlowEvidence
from flatengine.signals.costs import NAT, cost_table
from flatengine.signals.model import DEFAULT_MODEL
from tests.bam_files import HEADER, bam_mutations, sam_line, write_alignments

ORDER = repeat_order(ION_ORDER, 320)
GROUPS = (
    f"{HEADER}@RG\tID:a\tSM:leaf\tFO:{ORDER}\tKS:TCAG\n@RG\tID:lane2\tSM:leaf\tFO:{ORDER}\tKS:TCAG\n"
    "@RG\tID:u\tSM:root\tFO:TGCA\tmc:12\n"
)


def naive_phasing(sequence, flows, carry_forward, incomplete):
    """Each flow's signal, with the copies counted by how many homopolymers they have finished."""
    lengths = run_lengths(sequence, ORDER)
    runs = [(ORDER[flow], length) for flow, length in enumerate(lengths) if length]
    copies, available, signals = [1.0] + [0.0] * len(runs), dict.fromkeys("ACGT", 0.0), []
    for flowed in ORDER[:flows]:
        available = {base: 1 if base == flowed else carry_forward * share for base, share in available.items()}
        signals.append(0)
        for number, (base, length) in enumerate(runs):
            moved = copies[number] * available[base] * (1 - incomplete)
            copies[number] -= moved
            copies[number + 1] += moved
            signals[-1] += moved * length
    return np.array(signals)


def array_tag(name, kind, values):
    return f"{name}:B:{kind}," + ",".join(map(str, values))


def ion_line(name, flags, insert, signals, *tags):
    first_flow = len(run_lengths("TCAG" + insert[0], ORDER)) - 1
    stored = reverse_complement(insert) if flags & 16 else insert
    raw = array_tag("ZM", "s", np.rint(256 * signals).astype(int))
    return sam_line(name, flags, stored, "RG:Z:a", raw, f"ZF:i:{first_flow}", "ZP:B:f,0.01,0.008,0", *tags)


def batches_of(tmp_path, lines, **options):
    file = AlignmentFlows(write_alignments(tmp_path / "reads.bam", lines, GROUPS))
    return file, list(file.batches(**options))


def test_the_naive_model_gives_the_published_signals():
    expected = [0.98, 0.0002, 0.97, 0.0282, 0.0285, 0.9325, 0.0386, 2.7428, 0.8974, 0.0013, 0.0178, 0.0545]
    assert naive_phasing("TCAGGGT", 12, 0.01, 0.02) == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("seed", range(6))
def test_phasing_is_undone_in_key_insert_and_adapter(tmp_path, seed):
    insert = "".join(random.Random(seed).choices("ACGT", k=110))
    whole = "TCAG" + insert + "ATCACCGACTGCCCATAGAGAGG"
    good = len(run_lengths("TCAG" + insert, ORDER))
    signals, truth = naive_phasing(whole, good + 16, 0.01, 0.008), run_lengths(whole, ORDER)[: good + 16]
    _, (reads,) = batches_of(tmp_path, [ion_line("r", 16 * (seed % 2), insert, signals)])
    assert np.abs(signals - truth).max() > 0.4
    # The last flows also hear bases that lie beyond the record.
    assert reads.values.values[: good - 24] / 100 == pytest.approx(truth[: good - 24], abs=0.03)
    assert np.array_equal(np.rint(reads.values.values / 100), truth)
    assert (reads.good_flows.tolist(), reads.run.key, reads.run.order) == ([good], "TCAG", ORDER)


def test_a_signal_that_doubts_the_call_keeps_its_doubt(tmp_path):
    signals = naive_phasing("TCAGTTACG", 16, 0.01, 0.008)
    signals[8] -= 0.4
    _, (reads,) = batches_of(tmp_path, [ion_line("r", 0, "TTACG", signals)])
    assert reads.values.values[8] == pytest.approx(158, abs=2)


@pytest.mark.parametrize("reverse", [False, True])
def test_ultima_probabilities(tmp_path, reverse):
    step = -1 if reverse else 1
    bases = reverse_complement("TAAAAAGC") if reverse else "TAAAAAGC"
    tags = "RG:Z:u", array_tag("tp", "c", [0, -1, 1, 0, 1, -1, -1, 0][::step]), "t0:Z:" + "+55555II"[::step]
    _, (reads,) = batches_of(tmp_path, [sam_line("r", 16 * reverse, bases, *tags, qualities="IB5I5B+I"[::step])])
    found = [(value >> 8, value >> 4 & 15, value & 15) for value in reads.values.values.tolist()]
    # Five As are four with a chance of 0.001, or 2 ** -10, and six with 0.02.
    assert found == [(1, 15, 1), (0, 15, 7), (0, 15, 7), (5, 10, 6), (0, 15, 13), (1, 3, 15), (1, 15, 1)]
    assert (reads.run.evidence, reads.run.order[:8]) == (FlowEvidence.PROBABILITIES, "TGCATGCA")


@pytest.mark.parametrize("offset", [-3, -2, 2, 3, 4])
def test_ultima_lengths_further_from_the_call(tmp_path, offset):
    tags = "RG:Z:u", array_tag("tp", "c", [0, offset, 1, 0, 1, offset, 0])
    _, (reads,) = batches_of(tmp_path, [sam_line("r", 0, "TAAAAAG", *tags, qualities="I-6I6-I")])
    costs, value = cost_table(FlowEvidence.PROBABILITIES, DEFAULT_MODEL), reads.values.values[3]
    likelihoods = np.exp(-costs.table[value, 0] / NAT)
    chances = dict(enumerate(likelihoods / likelihoods.sum(), -3))
    assert (costs.calls[value], chances[offset]) == (5, pytest.approx(2 * 10**-1.2, rel=0.1))
    assert (chances[1], chances[-1]) == (pytest.approx(2 * 10**-2.1, rel=0.1), pytest.approx(0, abs=1e-4))


def test_ultima_values_of_stored_runs_keep_their_meaning():
    costs, value = cost_table(FlowEvidence.PROBABILITIES, DEFAULT_MODEL), 256 * 5 + 16 * 10 + 2
    called = np.log(1 - 2**-10 - 2**-2)
    expected = [called + 20 * np.log(2), called + 10 * np.log(2), 0, called + 2 * np.log(2), called + 2 * np.log(2) + 3]
    assert (costs.calls[value], costs.table[value, 0, 1:6] / NAT) == (5, pytest.approx(expected, abs=0.02))


def mixed_lines():
    signals = array_tag("FZ", "S", [101, 3, 98, 0, 7, 96, 2, 104, 193, 8, 60_000])
    return [
        sam_line("old", 16, "AA", "RG:Z:a", signals, "ZF:i:8"),
        sam_line("other lane", 4, "TT", "RG:Z:lane2", signals, "ZF:i:0"),
        sam_line("old", 256, "AA", "RG:Z:a", signals),
        ion_line("new", 0, "TTACG", naive_phasing("TCAGTTACG", 16, 0.01, 0.008)),
        sam_line("ultima", 0, "TNGG", "RG:Z:u", "tp:B:c,0,0,1,1", "t0:Z:IIII"),
        sam_line("plain", 16, "GGA", "tp:A:P"),
    ]


def test_groups_and_kinds_of_evidence_come_apart(tmp_path):
    file, batches = batches_of(tmp_path, mixed_lines())
    found = [(batch.run.group, batch.run.platform, batch.names.as_strings().to_list()) for batch in batches]
    assert found == [
        ("leaf", "Ion Torrent", ["new"]),
        ("leaf", "Ion Torrent", ["old", "other lane"]),
        ("root", "Ultima", ["ultima"]),
        ("", "base calls", ["plain"]),
    ]
    assert batches[1].values.row(0).tolist() == [101, 3, 98, 0, 7, 96, 2, 104, 193, 8, MAX_VALUE]
    assert (batches[1].good_flows.tolist(), batches[3].values.values.tolist()) == ([9, 9], [100, 0, 200])
    assert file.read_count == 5
    assert "1 secondary or supplementary" in file.notes[0]
    assert "1 read(s) have no flow evidence" in file.notes[2]
    assert [len(batch) for batch in file.batches(flows=5)] == [1] * 5


def test_damaged_files_give_sound_reads_or_a_message(tmp_path):
    path, sound = write_alignments(tmp_path / "r.bam", mixed_lines(), GROUPS.replace(ORDER, ORDER[:16])), 0
    for content in list(bam_mutations(path, 400)):
        path.write_bytes(content)
        with suppress(FileError):
            for reads in AlignmentFlows(path).batches():
                assert reads.values.values.max(initial=0) <= MAX_VALUE
                assert (reads.good_flows <= reads.values.lengths).all()
                assert reads.values.lengths.max() <= len(reads.run.order)
            sound += 1
    assert 0 < sound < 400


@pytest.mark.parametrize(
    ("name", "count", "evidence"),
    [
        ("ecoli-ion/rawlib.bam", 1_677, FlowEvidence.SIGNALS),
        ("ecoli-ion/b7_295_chunk.bam", 449, FlowEvidence.SIGNALS),
        ("human-ion/IonTorrent_chr21.sorted.bam", 4_415, FlowEvidence.SIGNALS),
        ("human-ion/ion_20_chunk.bam", 476, FlowEvidence.SIGNALS),
        ("human-ultima/NA12878.chr1_head.cram", 26_779 - 3_128, FlowEvidence.PROBABILITIES),
        ("human-ultima/NA12878.chr1_780k-800k.bam", 5_912, FlowEvidence.PROBABILITIES),
        ("human-ultima/sample.bam", 26, FlowEvidence.PROBABILITIES),
        ("human-ultima/sample.t0.bam", 25, FlowEvidence.PROBABILITIES),
        ("human-ultima/non_flow_reads_with_tp.bam", 1_490 - 1_108, FlowEvidence.CALLS),
    ],
)
def test_real_files_give_their_primary_records(shared, name, count, evidence):
    genome = shared / "flows/human-ultima/GRCh38.chr1_first_1Mb.fa.gz"
    batches = list(AlignmentFlows(shared / "flows" / name, genome).batches())
    assert (sum(map(len, batches)), {batch.run.evidence for batch in batches}) == (count, {evidence})


def test_real_corrected_signals_lie_closer_to_the_genome(shared):
    path = shared / "flows/human-ion/IonTorrent_chr21.sorted.bam"
    reads, flows = next(AlignmentFlows(path).batches()), []
    for row, record in zip(range(300), pysam.AlignmentFile(path), strict=False):
        genome = record.get_reference_sequence().upper()
        truth = run_lengths(
            reads.run.key + (reverse_complement(genome) if record.is_reverse else genome), reads.run.order
        )
        if len(truth) == reads.good_flows[row] and record.get_tag("NM") <= 2:
            raw, corrected = np.array(record.get_tag("ZM")) / 256, reads.values.row(row) / 100
            flows.append(np.column_stack([raw[: len(truth)], corrected[: len(truth)]]) - truth[:, None])
    raw_errors, corrected_errors = (np.abs(np.concatenate(flows)) > 0.5).sum(axis=0)
    assert corrected_errors < raw_errors / 2
