"""What a file declares of its reads, seen in the inserts that are called and in their qualities."""

import random
import struct

import numpy as np
import pytest

from flatengine.core.bases import decode, encode, reverse_complement
from flatengine.kits.layout import Barcode, Layout
from flatengine.libprep.trim.inserts import find_inserts
from flatengine.matcher.scoring.inserts import call_inserts, called_qualities
from flatengine.reads.flow_space import ION_ORDER, repeat_order, run_lengths
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.flowgrams.sff import COMMON_HEADER, MAGIC, READ_HEADER
from flatengine.signals.costs import cost_table
from flatengine.signals.model import DEFAULT_MODEL
from tests.bam_files import sam_line, write_alignments

generator = random.Random(7)
ORDER, KEY, P1 = repeat_order(ION_ORDER, 320), "TCAG", "ATCACCGACTGCCCATAGAGAGG"
MIDS = Barcode("MID1", "ACGAGTGCGT"), Barcode("MID2", "ACGCTCGACA")


def dna(length):
    return "".join(generator.choices("ACGT", k=length))


def qualities_of(bases):
    return [2 + place % 60 for place in range(len(bases))]


def flowed(bases):
    """The run length of every flow, and the flow of every base."""
    lengths = run_lengths(bases, ORDER)
    return np.pad(lengths, (0, len(ORDER) - len(lengths))), np.arange(len(lengths)).repeat(lengths)


def called(path, layout):
    """The bases, qualities and barcode of each insert."""
    (reads,) = open_flows(path).batches()
    costs = cost_table(reads.run.evidence, DEFAULT_MODEL)
    inserts = call_inserts(reads.values, encode(reads.run.order), find_inserts(reads, layout, costs), costs)
    qualities = called_qualities(reads, inserts)
    return [
        (decode(inserts.called.row(row)), qualities.row(row).tolist(), inserts.bounds["barcode"][row])
        for row in range(len(reads))
    ]


def sff_content(reads):
    def padded(content):
        return content + bytes(-len(content) % 8)

    parts = [padded(COMMON_HEADER.pack(MAGIC, 0, 0, len(reads), 360, 4, len(ORDER), 1) + (ORDER + KEY).encode())]
    for bases, clips in reads:
        lengths, flows = flowed(bases)
        per_base = bytes(np.diff(flows, prepend=-1).tolist()) + bases.encode() + bytes(qualities_of(bases))
        parts.append(padded(READ_HEADER.pack(24, 1, len(bases), *clips) + b"r"))
        parts.append(padded(struct.pack(f">{len(ORDER)}H", *100 * lengths) + per_base))
    return b"".join(parts)


def sffinfo_content(reads):
    lines = ["Common Header:", f"  Flow Chars: {ORDER}", f"  Key Sequence: {KEY}"]
    for bases, clips in reads:
        lengths, flows = flowed(bases)
        names = ("Qual Left", "Qual Right", "Adap Left", "Adap Right")
        lines += [">r", *(f"  Clip {name}: {clip}" for name, clip in zip(names, clips, strict=True)), f"Bases: {bases}"]
        rows = {"Flowgram": lengths / 1, "Flow Indexes": flows + 1, "Quality Scores": qualities_of(bases)}
        lines += [f"{label}:\t" + "\t".join(map(str, row)) for label, row in rows.items()]
    return "\n".join(lines).encode()


@pytest.mark.parametrize("content", [sff_content, sffinfo_content])
def test_an_insert_is_what_all_four_clips_and_the_layout_leave(tmp_path, content):
    reads, expected = [], []
    for number in range(300):
        bases = KEY + MIDS[number % 2].sequence + dna(60) + P1
        clips = [generator.choice([0, generator.randrange(*span)]) for span in ((1, 50), (30, 120)) * 2]
        start, end = max(clips[0] - 1, clips[2] - 1, 14 + 4), min(clips[1] or 74, clips[3] or 74, 74)
        reads.append((bases, clips))
        expected.append((bases[start:end], qualities_of(bases)[start:end], number % 2))
    (tmp_path / "reads").write_bytes(content(reads))
    assert called(tmp_path / "reads", Layout(key=KEY, barcodes=MIDS, adapter3=P1, random5=4)) == expected
    assert 0 < sum(not bases for bases, _, _ in expected) < 100


def ion_line(insert, umis=("", ""), reverse=False, stored=None, miscall=0.0):
    """As Torrent Suite writes it, with signals that stop 16 flows after the last base that is not the adapter's."""
    start, end = len(KEY + umis[0]), len(KEY + insert + "".join(umis))
    lengths, flows = flowed(KEY + umis[0] + insert + umis[1] + P1)
    signals = lengths[: flows[end - 1] + 16].astype(float)
    signals[flows[start + 10]] += miscall
    tags = ["RG:Z:a", f"ZF:i:{flows[start]}", f"ZA:i:{len(insert)}", f"ZG:i:{flows[end]}"]
    tags += [f"{name}:Z:{umi}" for name, umi in zip(("ZT", "YT"), umis, strict=True) if umi]
    tags += ["ZM:B:s," + ",".join(str(round(256 * signal)) for signal in signals)]
    bases = stored or insert
    letters = "".join(chr(33 + quality) for quality in qualities_of(bases))
    bases, letters = (reverse_complement(bases), letters[::-1]) if reverse else (bases, letters)
    return sam_line("r", 16 * reverse, bases, *tags, qualities=letters)


def ion_inserts(tmp_path, lines, **layout):
    header = f"@SQ\tSN:one\tLN:1000\n@RG\tID:a\tFO:{ORDER}\tKS:{KEY}\n"
    return called(write_alignments(tmp_path / "r.bam", lines, header), Layout(key=KEY, **layout))


@pytest.mark.parametrize("umi_lengths", [(0, 0), (12, 0), (6, 6)])
@pytest.mark.parametrize("miscall", [0, 0.7, -0.7])
def test_ion_reads_are_called_as_their_records_bases(tmp_path, umi_lengths, miscall):
    inserts = [dna(30) for _ in range(100)]
    lines = [
        ion_line(insert, tuple(map(dna, umi_lengths)), reverse=number % 2, miscall=miscall)
        for number, insert in enumerate(inserts)
    ]
    expected = [(insert, qualities_of(insert), 0) for insert in inserts]
    typed = {"random5": umi_lengths[0], "random3": umi_lengths[1]}
    for layout in ({}, typed, typed | {"adapter3": P1}):
        assert ion_inserts(tmp_path, lines, **layout) == expected


def test_ion_inserts_end_at_the_declared_adapter_or_at_another_before_it(tmp_path):
    linker, insert = "CTGTAGGCACCATCAAT", dna(20) + "G" + P1[:9] + "G" + dna(20)
    assert ion_inserts(tmp_path, [ion_line(insert)], adapter3=P1[:10])[0][0] == insert
    assert ion_inserts(tmp_path, [ion_line(insert + linker)], adapter3=linker)[0][0] == insert


def test_ion_bases_that_do_not_fit_the_tags_give_way_to_the_signals(tmp_path):
    insert = "C" + dna(60) + "C"
    lines = [ion_line(insert, stored=stored) for stored in (insert + P1[:4], insert[15:])]
    assert [bases for bases, _, _ in ion_inserts(tmp_path, lines)] == [insert] * 2


def test_base_calls_keep_their_qualities_past_unknown_bases(tmp_path):
    reads = ["".join(generator.choices("AACCGGTTN", k=12)) + "C" + dna(20) + "N" + dna(5) + P1 for _ in range(100)]
    letters = "".join(chr(33 + quality) for quality in qualities_of(reads[0]))
    (tmp_path / "r.fq").write_text("".join(f"@r\n{bases}\n+\n{letters}\n" for bases in reads))
    expected = [(bases[12:39], qualities_of(bases)[12:39], 0) for bases in reads]
    assert called(tmp_path / "r.fq", Layout(adapter3=P1, random5=12)) == expected
