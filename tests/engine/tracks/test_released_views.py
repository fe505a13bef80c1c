"""The runs of the first release have no tracks, and are browsed all the same."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import flatengine
from tests.pileups import aligned_counts, drawn_counts

RELEASED = Path(__file__).parents[2] / "released"


@pytest.mark.parametrize("kind", ["match", "place"])
def test_a_released_run_is_drawn_under_its_verdicts_and_without_its_genome(tmp_path, kind):
    shutil.copytree(RELEASED / "inputs", tmp_path / "inputs")
    study = shutil.copytree(RELEASED / "Study", tmp_path / "Study")
    header, bases = (RELEASED / "inputs" / "genome.fa").read_text().split()
    run, contig = flatengine.open_run(study, kind), header[1:]
    view = run.region_view(contig, bins=10**5)
    assert drawn_counts(view.reads, bases) == aligned_counts(run.alignments(contig))
    assert not view.reads.equals(run.reviewed(flatengine.Verdicts()).region_view(contig).reads)
    assert run.coverage()["mean_depth"].sum() == pytest.approx(view.depth.sum(axis=0).mean(), rel=1e-3)
    shutil.rmtree(tmp_path / "inputs")
    np.testing.assert_array_equal(flatengine.open_run(study, kind).region_view(contig, bins=10**5).depth, view.depth)
    assert not list(study.rglob("tracks"))
