import inspect
import re
from pathlib import Path

import polars as pl
import pytest

import flatengine

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")


def documented(section):
    """The names in the first column of a section's tables."""
    text = PAGE.split(f"### {section}\n")[1].split("\n#")[0]
    return {name for cell in re.findall(r"(?m)^\|([^|]*)\|", text) for name in re.findall(r"`(\w+)`", cell)}


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", PAGE):
        exec(example, names)
    assert re.search(r"# (There is no .*)", PAGE)[1] in capsys.readouterr().out
    written = {
        "study.run",
        "leaf.bam",
        "leaf.bam.bai",
        "study.html",
        "calls.vcf.gz",
        "calls.vcf.gz.tbi",
        "consensus.fa",
    }
    assert {path.name for path in tmp_path.iterdir()} == written
    junction = names["junction"]
    across = names["edits"].filter(kind="intron", position=junction["start"])
    assert across.filter(length=junction["end"] - junction["start"] + 1)["read"].n_unique() == junction["placed_reads"]


def test_the_columns_are_those_of_the_page(matched, placed):
    alignments = placed.alignments(next(iter(placed.contig_lengths())))
    assert documented("alignments") == {*alignments.columns, *dict(alignments.schema["edits"].inner)}
    assert documented("fitted") == {*matched.fitted().columns, *placed.fitted().columns}
    assert documented("candidates") == set(placed.candidates(0).columns)
    counts = [run.counts(unit) for run in (matched, placed) for unit in run.units]
    assert documented("counts") == {name for table in counts for name in table.columns}
    assert all(table.schema["reads"] == pl.Float64 for table in counts)


@pytest.mark.parametrize("name", [name for name in flatengine.__all__ if name != "__version__"])
def test_each_public_name_is_documented(name):
    text = inspect.getdoc(public := getattr(flatengine, name))
    assert text and "{" not in text.split("Example:")[0]
    if inspect.isfunction(public):
        assert all(re.search(rf"(?m)^    \**{argument}: ", text) for argument in inspect.signature(public).parameters)
