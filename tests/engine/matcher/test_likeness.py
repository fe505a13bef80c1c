"""What tells the reads of a relative from those of the reference: identity, aligned share and coverage."""

import re

import numpy as np
import pytest

import flatengine
from flatengine.simulator.sequences import random_bases
from flatgui.commands import run_command
from tests.transcriptomes import mutated

RNG = np.random.default_rng(12)
SEGMENTS = {"one": random_bases(1_000, RNG), "two": random_bases(500, RNG)}
ONE = SEGMENTS["one"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("likeness"), np.random.default_rng(2)
    own = [ONE[:200], mutated(ONE[100:200], 50) + ONE[203:303], ONE[300:400] + "N" * 50]
    partial = [ONE[start : start + 80] + random_bases(120, rng) for start in range(0, 900, 90)]
    distant = [mutated(ONE[:200], *range(40, 180, 5))]
    files = {"genome": SEGMENTS.items(), "own": enumerate(own), "relative": enumerate(partial + distant)}
    for name, records in files.items():
        (folder / f"{name}.fa").write_text("".join(f">{key}\n{bases}\n" for key, bases in records))
    return folder


def test_hits_reasons_and_a_warning_tell_of_poor_matches(folder, tmp_path):
    with pytest.warns(UserWarning, match="Most matched reads of relative align over less than 80%"):
        run = flatengine.match(*(folder / f"{name}.fa" for name in ("genome", "own", "relative")), progress=False)
    own = run.hits("own")
    assert own["identity"][:2].to_list() == pytest.approx([1, 199 / 203], abs=1e-4) and own["aligned_share"][1] == 1
    for hit in run.hits().iter_rows(named=True):
        clipped = sum(map(int, re.findall(r"(\d+)S", hit["cigar"])))
        assert hit["aligned_share"] == pytest.approx(1 - clipped / len(hit["called"]), abs=1e-4)
    reasons = dict(run.to_review("hits", "relative")["read", "reasons"].rows())
    assert reasons["10"].startswith("only 86% identical") and re.match(r"only 4\d% aligned", reasons["3"])
    assert "only" not in run.to_review("hits", "own").filter(read="1")["reasons"].item()
    flatengine.export(run, "report", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    rows = re.findall(r"<td>(\w+)</td><td>genome</td><td>(\w+)</td>.*?([\d.]+%)", report)
    assert [row[1] for row in rows] == ["all", "one", "two"] * 2 and rows[2] == ("own", "two", "0.0%")


def test_the_command_sums_up_the_coverage_and_leaves_nothing_behind(folder, tmp_path, capsys):
    assert not run_command(
        ["match", str(folder / "genome.fa"), str(folder / "own.fa"), "-o", str(tmp_path / "hits.tsv")]
    )
    lines = [" ".join(line.split()) for line in "".join(capsys.readouterr()).splitlines()]
    first = lines.index("Coverage length reads breadth mean depth median depth identity")
    assert lines[first + 1 : first + 4] == [
        "genome 1,500 3 26.5% 0.3 0.0 99.20%",  # 400 bases, less the three deleted
        "one 1,000 3 39.7% 0.5 0.0 99.20%",
        "two 500 0 0.0% 0.0 0.0",
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["hits.tsv"]


def test_real_reads_show_their_strain(shared):
    folder = shared / "flows" / "influenza-454"
    strains = folder / "pdmH1N1_California.fasta", folder / "H3N2_Managua.fasta"
    run = flatengine.match(strains[0], folder / "454Reads1.sff.gz", reference=strains[1], call_variants="no")
    other, own = run.coverage(by="reference").iter_rows(named=True)
    assert own["reads"] > 900 and own["breadth"] > 0.95 and own["identity"] > 0.97 and other["breadth"] < 0.05
    assert not run.warnings()
