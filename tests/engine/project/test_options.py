import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from flatengine.core.errors import FlatError
from flatengine.core.records import load_record, save_record
from flatengine.core.versions import StoredForm
from flatengine.matcher.settings import MatchSettings
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.planning.options import choose_options, chosen_options
from flatengine.project.project import Project
from flatengine.runs.kind import Kind

RELEASED_OPTIONS = {"min_length": 17, "all_loci": True, "random_bases": (0, 0)}


@pytest.fixture
def project(tmp_path):
    with closing(Project(shutil.copytree(Path(__file__).parents[2] / "released/Study", tmp_path / "Study"))) as project:
        yield project


def test_options_without_a_version_are_read_and_saved_with_one(project):
    assert "version" not in project.state("match options")
    assert chosen_options(project, Kind.MATCH) == RELEASED_OPTIONS
    choose_options(project, Kind.MATCH, RELEASED_OPTIONS)
    assert project.state("match options")["version"] == 1 and chosen_options(project, Kind.MATCH) == RELEASED_OPTIONS


def test_a_migration_is_applied_once(project, monkeypatch):
    form = StoredForm("settings", [lambda options: options.update(min_length=options["min_length"] + 1)])
    monkeypatch.setitem(JOB_TYPES, Kind.MATCH, replace(JOB_TYPES[Kind.MATCH], stored_options=form))
    for _ in range(2):
        options = chosen_options(project, Kind.MATCH)
        assert options == RELEASED_OPTIONS | {"min_length": 18}
        choose_options(project, Kind.MATCH, options)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"version": 2, "content": {}}, "newer FlatGUI"),
        (StoredForm("").stored({"max_length": 30}), "max_length"),
        (StoredForm("").stored({"min_length": 17}) | {"content": {"min_length": 77}}, "damaged"),
        ({"version": "one", "content": {}}, "damaged"),
        ([17], "damaged"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(project, stored, message):
    project.set_state("match options", stored)
    with pytest.raises(FlatError, match=message):
        chosen_options(project, Kind.MATCH)


def test_stored_settings_open_whatever_their_range(tmp_path):
    settings = MatchSettings(Path("g.fa"), (), min_length=0, random_bases=(40, 40), adapter3="none", e_value=0.0)
    save_record(tmp_path / "settings.json", settings, "settings", 1)
    assert load_record(tmp_path / "settings.json", MatchSettings, "settings", 1) == settings
