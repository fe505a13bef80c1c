"""The command line, the form and Python take their settings from one declaration, and so agree."""

import argparse
import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, get_args

import pytest

from flatengine.core.errors import FlatError
from flatengine.core.settings import (
    Choice,
    Setting,
    WholeNumber,
    checked_settings,
    declared,
    keywords_text,
    option_arguments,
)
from flatengine.matcher.settings import MatchSettings
from flatengine.placer.settings import PlaceSettings
from flatengine.project.planning.command_lines import command_line
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.runs.kind import Kind
from flatengine.samples.arguments import parse_lane
from flatengine.samples.table import Lane, Sample
from flatgui.commands import match, place, run_command
from flatgui.commands.options import add_settings, given_settings
from flatgui.panels.data.settings import ListEditor, TextEditor

SAMPLES = (Sample("wild type", (Lane(Path("a 1.fq"), Path("a 2.fq")),), "control"),)
INPUTS = {MatchSettings: {"genome": "g.fa", "reads": "a.sff"}, PlaceSettings: {"genome": "g.fa", "samples": SAMPLES}}
WRONG_OPTION, BAD_INPUT = "exit status 2", "exit status 1"
# The field; its value in Python, on the command line and in the form; and what the settings then hold.
CASES = [
    ("min_length", 20, "--min-length 20", "20", 20),
    ("min_length", 20_000, "--min-length 20000", "20.000", 20_000),
    ("min_length", 0, "--min-length 0", "0", WRONG_OPTION),
    ("min_length", 20.5, "--min-length 20.5", "20,5", WRONG_OPTION),
    ("min_length", True, "--min-length True", "True", WRONG_OPTION),
    ("e_value", 1e-3, "--e-value 1e-3", "0,001", 0.001),
    ("e_value", 10**7, "--e-value 1e7", "1e7", 1e7),
    ("e_value", 0, "--e-value 0", "0", WRONG_OPTION),
    ("e_value", float("nan"), "--e-value nan", "nan", WRONG_OPTION),
    ("e_value", float("inf"), "--e-value inf", "inf", WRONG_OPTION),
    ("random_bases", (0, 32), "--random-bases 0 32", "0, 32", (0, 32)),
    ("random_bases", [4, 33], "--random-bases 4 33", "4 33", WRONG_OPTION),
    ("random_bases", "44", "--random-bases 44", "44", WRONG_OPTION),
    ("adapter3", "None", "--adapter3 None", "None", ""),
    ("adapter5", "5'-acgu-3'", '''--adapter5 "5'-acgu-3'"''', "5'-acgu-3'", "ACGT"),
    ("adapter5", "ACGX", "--adapter5 ACGX", "ACGX", BAD_INPUT),
    ("flow_order", "tacg", "--flow-order tacg", "t, a, c, g", "TACG"),
    ("flow_order", "TAC", "--flow-order TAC", "TAC", BAD_INPUT),
    ("barcodes", "MID", "--barcodes MID", "MID", "MID"),
    ("null", "paper", "--null paper", "Independent run lengths, as in the paper", "paper"),
    ("null", "uniform", "--null uniform", "Uniform", WRONG_OPTION),
    ("all_loci", True, "--all-loci", "All above the threshold", True),
    ("all_loci", "no", "--all-loci=no", "No", WRONG_OPTION),
    ("max_loci", 1_000, "--max-loci 1000", "1 000", 1_000),
    ("max_loci", 10_001, "--max-loci 10001", "10001", WRONG_OPTION),
    ("keep", "exact", "--keep exact", "Only exact hits", "exact"),
    ("call_variants", "no", "--call-variants no", "No", "no"),
    ("ploidy", 2, "--ploidy 2", "Diploid", 2),
    ("ploidy", 3, "--ploidy 3", "Triploid", WRONG_OPTION),
    ("species", "fly", "--species fly", "Fly", "fly"),
    ("species", "newt", "--species newt", "Newt", BAD_INPUT),
    ("prior", "none", "--prior none", "Uniform (model 1)", "none"),
    ("min_junction_probability", 1, "--min-junction-probability 1", "1,0", 1.0),
    ("min_junction_probability", 1.1, "--min-junction-probability 1.1", "1.1", WRONG_OPTION),
    ("quality_offset", 64, "--quality-offset 64", "Phred+64", 64),
    ("quality_offset", 34, "--quality-offset 34", "Phred+34", WRONG_OPTION),
    ("adapters", "acgt", "--adapter acgt", "acgt", ("ACGT",)),
    ("adapters", ["ACGT", "none"], "--adapter ACGT --adapter none", "ACGT; none", ("ACGT", "")),
    ("adapters", ["A", "C", "G"], "--adapter A --adapter C --adapter G", "A, C, G", BAD_INPUT),
    ("strandedness", "reverse", "--strandedness reverse", "Reverse (antisense, dUTP)", "reverse"),
    ("max_intron", 1_500_000, "--max-intron 1500000", "1 500 000", 1_500_000),
    ("max_intron", -1, "--max-intron -1", "-1", WRONG_OPTION),
]


def from_command_line(settings_class, words, inputs):
    add_settings(parser := argparse.ArgumentParser(), settings_class)
    return given_settings(settings_class, parser.parse_args(words), **inputs)


def from_form(qtbot, setting, text):
    qtbot.addWidget(editor := ListEditor(setting) if setting.values.labels else TextEditor(setting))
    if isinstance(editor, TextEditor):
        editor.setText(text)
    elif editor.findText(text) < 0:
        raise FlatError(f"{setting.title} does not offer it.")
    else:
        editor.setCurrentText(text)
    value = editor.value()
    editor.show_value(value)
    assert editor.value() == value  # as when the form is opened and saved again
    return value


@pytest.mark.parametrize(("name", "value", "words", "text", "outcome"), CASES)
def test_all_three_accept_and_refuse_the_same(qtbot, name, value, words, text, outcome):
    (settings_class,) = (each for each in INPUTS if name in declared(each))
    setting, inputs = declared(settings_class)[name], INPUTS[settings_class]
    if outcome in (WRONG_OPTION, BAD_INPUT):
        with pytest.raises(FlatError, match=f"^{setting.keyword}"):
            checked_settings(settings_class, **inputs, **{setting.keyword: value})
        with pytest.raises(SystemExit if outcome == WRONG_OPTION else FlatError):
            from_command_line(settings_class, shlex.split(words), inputs)
        with pytest.raises(FlatError, match=f"^{setting.title}"):
            from_form(qtbot, setting, text)
    else:
        expected = replace(checked_settings(settings_class, **inputs), **{name: outcome})
        assert checked_settings(settings_class, **inputs, **{setting.keyword: value}) == expected
        assert from_command_line(settings_class, shlex.split(words), inputs) == expected
        assert from_command_line(settings_class, option_arguments(expected), inputs) == expected
        assert from_form(qtbot, setting, text) == outcome


def test_the_cases_cover_every_setting_of_the_forms():
    assert {case[0] for case in CASES} == {setting.name for each in JOB_TYPES.values() for setting in each.form}


@pytest.mark.parametrize("kind", Kind)
def test_choices_are_those_of_the_stored_type(kind):
    for field in fields(settings_class := JOB_TYPES[kind].settings_class):
        if isinstance(values := declared(settings_class)[field.name].values, Choice):
            literal = get_args(field.type)[0]
            assert set(get_args(literal if field.default else get_args(literal)[0])) == set(values.labels)


@pytest.mark.parametrize(
    ("command", "settings_class", "files"),
    [
        (match, MatchSettings, {"reads": ["-a.sff", "it's.sff"], "annotation": ["a b.gff3", "c.gtf"], "model": "m"}),
        (place, PlaceSettings, {"annotation": Path("-genes.gtf"), "index": "$HOME"}),
    ],
)
def test_the_written_command_line_parses_back(command, settings_class, files):
    accepted = (case for case in CASES if case[4] not in (WRONG_OPTION, BAD_INPUT))
    changed = {name: outcome for name, *_, outcome in accepted if name in declared(settings_class)}
    settings = replace(checked_settings(settings_class, **INPUTS[settings_class] | files), **changed)
    command.add_arguments(parser := argparse.ArgumentParser())
    options = parser.parse_args(shlex.split(command_line(settings))[2:])
    inputs = {"genome": options.genome, "samples": map(parse_lane, options.sample)}
    inputs |= {"reads": options.reads} if options.reads else {}
    assert given_settings(settings_class, options, **inputs) == settings


def test_a_new_setting_takes_one_declaration(qtbot):
    @dataclass(frozen=True)
    class Extended(MatchSettings):
        max_length: Annotated[int, Setting("Longest", "It keeps 100% of shorter ones.", WholeNumber(1), "hits")] = 50

    inputs = INPUTS[MatchSettings]
    settings = checked_settings(Extended, **inputs, max_length=30)
    assert option_arguments(settings) == ["--max-length", "30"]
    assert from_command_line(Extended, ["--max-length", "30"], inputs) == settings
    assert from_form(qtbot, replace(JOB_TYPES[Kind.MATCH], settings_class=Extended).form[-1], "30") == 30
    assert "max_length (a whole number above 0): It keeps 100% of shorter ones. Default: 50." in keywords_text(Extended)
    add_settings(parser := argparse.ArgumentParser(), Extended)
    assert "100% of" in parser.format_help()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"annotations": "a.gff3"}, "There is no setting annotations; did you mean annotation?"),
        ({"zzz": 1}, "There is no setting zzz; the settings are genome, reads, reference,"),
        ({"min_length": 0}, "min_length must be a whole number above 0, not 0."),
        ({"keep": "some"}, "keep must be one of 'all', 'exact', 'non-exact', not 'some'."),
        ({"annotation": [1]}, "annotation must be a path, or a list of them, not [1]."),
        ({"genome": None}, "genome must be given, as a path."),
    ],
)
def test_python_is_told_what_is_allowed(keywords, message):
    with pytest.raises(FlatError) as caught:
        checked_settings(MatchSettings, **INPUTS[MatchSettings] | keywords)
    assert str(caught.value).startswith(message)


def test_exit_statuses(capsys):
    command = ["match", "g.fa", "a.sff", "-o", "hits.tsv"]
    assert run_command([*command, "--adapter3", "ACGX"]) == 1
    assert "holds 'X'" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        run_command([*command, "--min-length", "0"])
    assert "--min-length: '0' is not a whole number above 0" in capsys.readouterr().err
