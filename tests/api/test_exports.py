import re
from pathlib import Path

import pytest

import flatengine
from flatengine.exports.catalogue import EXPORTS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_is_written_and_documented(request, tmp_path, name):
    what = EXPORTS[name]
    runs = map(request.getfixturevalue, ("placed", "matched", "called", "spliced", "placed_groups", "matched_groups"))
    run = next(each for each in runs if isinstance(each, what.run_class) and what.suits(each))
    path = tmp_path / f"out.{what.formats[0]}"
    named = path.with_stem("out.NAME") if what.is_split and len(run.sample_names) > 1 else path
    assert f"exported to {named}." in flatengine.export(run, name, str(path))
    lines = (
        next(path.glob("*.svg") if what.is_folder else tmp_path.glob(f"out*{path.suffix}")).read_bytes().splitlines()
    )
    assert len(lines) == 1 if name == "moved-multireads" else len(lines) > 1  # no other aligner placed these reads
    assert re.search(rf"(?m)^\|[^|]*`{name}`", (DOCS / "outputs.md").read_text("utf-8")), "add a row to docs/outputs.md"
