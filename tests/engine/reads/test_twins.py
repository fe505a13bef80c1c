"""The readers' kernels against plain Python written from the definitions, and against Biopython."""

import math
import random

import numpy as np
import pytest
from Bio import SeqIO

from flatengine.core.bases import decode, reverse_complement
from flatengine.reads.flow_space import ION_ORDER, repeat_order
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.fragments.opening import open_reads
from flatengine.reads.probabilities import FAR_LEVELS, FAR_OFFSETS, FAR_SHAPE, FIRST_FAR, NEAR_LEVELS
from tests.bam_files import HEADER, sam_line, write_alignments


def random_runs(generator, count, longest):
    runs = [generator.choice("ACGT")]
    while len(runs) < count:
        runs.append(generator.choice([base for base in "ACGT" if base != runs[-1]]))
    return "".join(base * generator.choice([1, 1, generator.randint(1, longest)]) for base in runs)


def flows_of_bases(bases, order):
    flows = [0]
    for base in bases:
        flows.append(order.index(base, flows[-1]))
    return flows[1:]


def letters(qualities):
    return "".join(chr(33 + quality) for quality in qualities)


def array_tag(name, kind, values):
    return f"{name}:B:{kind}," + ",".join(map(str, values))


def only_batch(tmp_path, lines, read_group):
    (reads,) = open_flows(write_alignments(tmp_path / "r.bam", lines, f"{HEADER}@RG\tID:a\t{read_group}\n")).batches()
    return reads


def level(probability):
    return min(max(round(-math.log2(probability)), 1), 14) if probability else 15


def nearest(levels, probability):
    return int(np.abs(levels - level(probability)).argmin())


def naive_ultima(bases, qualities, changes, zeros, order, max_run):
    """The value of each flow."""
    flows, values = flows_of_bases(bases, order), []
    for flow in range(flows[-1] + 1):
        own = [index for index, each in enumerate(flows) if each == flow]
        given = dict.fromkeys(range(-4, 5), 0)
        for index in own:
            given[changes[index]] += 10 ** (-qualities[index] / 10)
        if own and (flow in (flows[0], flows[-1]) or len(own) >= max_run):
            given[1] = 0.5
        if not own and flow > flows[0] and zeros:
            after = sum(each < flow for each in flows)
            given[1] = 10 ** (-max(zeros[after - 1 : after + 1]) / 10)
        far = max(FAR_OFFSETS.tolist(), key=given.get)
        if given[far]:
            near = nearest(NEAR_LEVELS, given[-1]), nearest(NEAR_LEVELS, given[1])
            cell = len(own) - 1, *near, FAR_OFFSETS.tolist().index(far), nearest(FAR_LEVELS, given[far])
            values.append(FIRST_FAR + np.ravel_multi_index(cell, FAR_SHAPE))
        else:
            values.append(256 * len(own) + 16 * level(given[-1]) + level(given[1]))
    return values


def test_ultima_values_agree_with_the_definition(tmp_path):
    generator, order, lines, expected = random.Random(1), "TGCA" * 100, [], []
    for number in range(200):
        bases = random_runs(generator, 20, 9)
        qualities = [generator.randint(5, 45) for _ in bases]
        changes = generator.choices(range(-4, 5), [1, 1, 1, 12, 12, 12, 1, 1, 1], k=len(bases))
        zeros = [generator.randint(5, 45) for _ in bases] if number % 3 else []
        step = -1 if number % 2 else 1
        tags = ["RG:Z:a", array_tag("tp", "c", changes[::step])] + [f"t0:Z:{letters(zeros[::step])}"] * bool(zeros)
        stored = bases if step > 0 else reverse_complement(bases)
        lines.append(sam_line(f"r{number}", 16 * (step < 0), stored, *tags, qualities=letters(qualities[::step])))
        expected.append((naive_ultima(bases, qualities, changes, zeros, order, 8), flows_of_bases(bases, order)))
    reads = only_batch(tmp_path, lines, "FO:TGCA\tmc:8")
    assert [(reads.values.row(row).tolist(), reads.base_flows.row(row).tolist()) for row in range(200)] == expected
    assert 0.05 < np.mean(reads.values.values >= FIRST_FAR) < 0.5


def rounded(signal):
    return (signal + 50) // 100


def naive_ion(key, insert, signals, order):
    """The signals made to round to the bases, the flow of each base, and the clip without `has_adapter`."""
    flows, signals = flows_of_bases(key + insert, order), list(signals)
    own = flows[len(key) :]
    first, last, from_key = own[0], own[-1], flows[: len(key)].count(own[0])
    for flow in range(first, last + 1):
        may_go_on = flow == last or (flow == first and not from_key)
        while rounded(signals[flow]) < flows.count(flow):
            signals[flow] += 1
        while rounded(signals[flow]) > flows.count(flow) and not may_go_on:
            signals[flow] -= 1
    shared5, shared3 = rounded(signals[first]) - own.count(first), rounded(signals[last]) - own.count(last)
    # The insert reaches back over the empty flows before it, but not to an earlier flow of its own first base.
    positive = [flow for flow in range(order.rfind(insert[0], 0, first) + 1, first) if rounded(signals[flow])]
    if positive and not shared5:
        first, shared5 = positive[-1], rounded(signals[positive[-1]])
    return signals, own, (first, last, shared5, shared3)


def test_ion_signals_and_clips_agree_with_the_definition(tmp_path):
    generator, order, lines, expected, moved = random.Random(2), repeat_order(ION_ORDER, 240), [], [], 0
    for number in range(200):
        insert = random_runs(generator, 30, 4)
        flows = flows_of_bases("TCAG" + insert + random_runs(generator, 3, 2), order)
        signals = [max(round(generator.gauss(100 * flows.count(flow), 24)), 0) for flow in range(len(order))]
        tags = ["RG:Z:a", array_tag("FZ", "S", signals)] + [f"ZF:i:{flows[4]}"] * (number % 4 < 2)
        stored = reverse_complement(insert) if number % 2 else insert
        lines.append(sam_line(f"r{number}", 16 * (number % 2), stored, *tags))
        expected.append(naive_ion("TCAG", insert, signals, order))
        moved += expected[-1][0] != signals
    reads = only_batch(tmp_path, lines, f"FO:{order}\tKS:TCAG")
    found = [
        (reads.values.row(row).tolist(), reads.base_flows.row(row).tolist(), reads.clips[row].item()[:4])
        for row in range(200)
    ]
    assert found == expected
    assert moved > 100


@pytest.mark.parametrize(("dialect", "lowest", "highest"), [("fastq", "!", "~"), ("fastq-illumina", "@", "h")])
def test_wrapped_fastq_agrees_with_biopython(tmp_path, workers, dialect, lowest, highest):
    generator, records = random.Random(3), []
    for number in range(300):
        length, width = generator.randint(1, 120), generator.choice([7, 60, 200])
        bases = "".join(generator.choices("ACGTNacgt", k=length))
        qualities = "".join(chr(generator.randint(ord(lowest), ord(highest))) for _ in bases)
        wrapped = ["\n".join(text[at : at + width] for at in range(0, length, width)) for text in (bases, qualities)]
        records.append(f"@read{number}x a comment\n{wrapped[0]}\n+\n{wrapped[1]}\n")
    (path := tmp_path / "reads").write_text("".join(records))
    expected = [
        (record.id, str(record.seq).upper(), record.letter_annotations["phred_quality"])
        for record in SeqIO.parse(path, dialect)
    ]
    found = [
        (name, decode(batch.bases.row(row)), batch.qualities[slice(*batch.bases.offsets[row : row + 2])].tolist())
        for batch in open_reads(path).batches(workers, 70)
        for row, name in enumerate(batch.names.as_strings())
    ]
    assert found == expected
