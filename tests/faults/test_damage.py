"""Files that were damaged, changed or removed behind the program's back."""

import json
import os
import random
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from flatengine.core.jobs import finish
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.runs.kind import Kind
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.verdicts import HITS, Verdict
from flatgui import commands
from tests.faults.study import contents, flatgui


def overwrite_middle(path):
    """The size stays, as when a copy or a disk fails."""
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x55
    path.write_bytes(content)


DAMAGES = (overwrite_middle, lambda path: os.truncate(path, path.stat().st_size // 2), os.unlink)


def test_a_damaged_index_is_built_again(study, untroubled):
    for number, path in enumerate(sorted(study.index.glob("*/*"))):
        for damage in {overwrite_middle, DAMAGES[number % 3]}:
            damage(path)
            assert flatgui(*study.command("index"))[0] == 0
            assert contents(study.index) == contents(untroubled.index)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-50], "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: text.replace("0.004", "NaN"), "is damaged"),
        (lambda text: text.replace("0.004", "-1"), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"wide_shares": [0.1]}), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "newer FlatGUI"),
    ],
)
def test_a_damaged_model_is_refused(study, unharmed, tmp_path, edit, message):
    DEFAULT_MODEL.save(model := tmp_path / "model.json")
    model.write_text(edit(model.read_text()))
    status, said = flatgui(*study.command("match"), "--model", model)
    assert status == 1 and said.startswith(f"flatgui: {model}: ") and message in said
    unharmed()


@pytest.mark.parametrize(("kind", "export"), [(Kind.MATCH, "hits.tsv"), (Kind.PLACE, "placements.bam")])
def test_damage_to_any_file_of_a_run_is_named(study, tmp_path, workers, kind, export):
    with closing(study.project(tmp_path / "Leaf")) as project:
        run = finish(run_plan(project, Plan.of(project, kind), workers))
    for path in filter(os.path.isfile, list(run.folder.rglob("*"))):
        sound = path.read_bytes()
        for damage in DAMAGES:
            damage(path)
            status, message = flatgui("export", project.path, "-o", tmp_path / export)
            assert status == 1 and f"{path}: is missing or damaged" in message
            path.write_bytes(sound)
    assert flatgui("export", project.path, "-o", tmp_path / export)[0] == 0


def test_a_damaged_project_opens_or_is_refused(study, tmp_path, workers):
    with closing(study.project(tmp_path / "Leaf")) as project:
        run = finish(run_plan(project, Plan.of(project, Kind.MATCH), workers))
        project.review.judge(HITS, StoredMatch(run.folder).hits().head(3).collect(), Verdict.REJECTED)
    sound, statuses = project.path.read_bytes(), set()
    generator = random.Random(1)
    for place in generator.sample([place for place, byte in enumerate(sound) if byte], 60):
        project.path.write_bytes(sound[:place] + generator.randbytes(1) + sound[place + 1 :])
        statuses.add(flatgui("export", project.path, "-o", tmp_path / "hits.bed")[0])
    assert statuses == {0, 1}


def test_a_damaged_stale_or_unwritable_kernel_cache_is_passed_over(tmp_path):
    module = tmp_path / "doubling.py"
    module.write_text(
        "from flatengine.core.kernels import kernel\n@kernel\ndef double(number): return 2 * number\n"
        "print(double(21), 'cached' if double.stats.cache_hits else 'compiled')"
    )

    def run(cache=tmp_path / "cache"):
        environment = os.environ | {"FLATGUI_CACHE": str(cache)}
        return subprocess.check_output([sys.executable, module], env=environment, text=True).split()

    assert [run(), run()] == [["42", "compiled"], ["42", "cached"]]
    overwrite_middle(*tmp_path.glob("cache/*/*/double-*"))
    assert run() == ["42", "compiled"]
    module.write_text(module.read_text().replace("2 * number", "3 * number"))
    assert run() == ["63", "compiled"]
    assert run(cache=module / "no folder") == ["63", "compiled"]


@pytest.mark.parametrize("change", DAMAGES[1:])
@pytest.mark.parametrize(("job", "name"), [("match", "small.sff"), ("place", "leaf_R2.fastq")])
def test_reads_that_change_once_they_are_opened(study, untroubled, monkeypatch, job, name, change):
    @contextmanager
    def display(**_):
        changes = [change]
        yield lambda progress: progress.stage != "Opening the reads" and changes and changes.pop()(study.data / name)

    monkeypatch.setattr(commands, "progress_display", display)
    status, message = flatgui(*study.command(job), "--index", study.index / "new")
    assert status == 1 and name in message
    assert contents(study.results) == contents(untroubled.results)
