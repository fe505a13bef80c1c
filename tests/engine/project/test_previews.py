import numpy as np
import pytest

from flatengine.core.jobs import finish
from flatengine.matcher.calibration import preview as flow_previews
from flatengine.project.inputs.files import Input, Role
from flatengine.project.planning.plans import Plan
from flatengine.project.planning.previews import preview
from flatengine.reads.fragments import fastq
from flatengine.runs.kind import Kind
from flatengine.simulator.sequences import random_bases
from tests.read_files import write_reads


@pytest.mark.parametrize("batch_flows", [10**6, 2_000])
def test_a_collapsed_file_has_more_reads_than_sequences(tmp_path, workers, monkeypatch, batch_flows):
    monkeypatch.setattr(flow_previews, "BATCH_FLOWS", batch_flows)
    rng, counts = np.random.default_rng(1), [1 + 5_000 // rank**2 for rank in range(1, 5_001)]
    path = tmp_path / "collapsed.fa"
    path.write_text("".join(f">s_{n}_x{count}\n{random_bases(22, rng)}\n" for n, count in enumerate(counts)))
    item = Input(1, path, 0, 0, "", Role.FLOWS, "", True)
    found = finish(preview(item, Plan(Kind.MATCH, (item,), {}), workers))
    assert found.headline == f"FASTA · {sum(counts):,} reads of 5,000 sequences"


def test_first_mates_joined_to_second_mates_are_previewed_as_pairs(tmp_path, workers, monkeypatch):
    monkeypatch.setattr(fastq, "_SAMPLE", 10)
    path = tmp_path / "joined.fq"
    path.write_text("".join(write_reads(tmp_path / "part.fq", mate=mate, names="SRA").read_text() for mate in (1, 2)))
    item = Input(1, path, 0, 0, "", Role.RNA_SEQ, "", True)
    assert finish(preview(item, Plan(Kind.PLACE, (item,), {}), workers)).headline == "FASTQ · 40 pairs"
