"""The options of the commands, made from the declarations of the settings."""

import argparse
from collections.abc import Callable
from typing import Any, TypeVar

from flatengine.core.settings import (
    GENOME,
    INDEX,
    Pair,
    Setting,
    Several,
    Switch,
    Values,
    checked_settings,
    declared,
)

Settings = TypeVar("Settings")


def argument_type(values: Values) -> Callable[[str], Any]:
    """A word of the wrong form is a wrong option (exit status 2). A FlatError passes through as bad input (1)."""

    def parse(word: str) -> Any:
        try:
            return values.checked(word)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{word!r} is not {values.allowed}") from error

    return parse


def add_option(add_argument: Callable[..., object], setting: Setting) -> None:
    """Its value is None unless it is given."""
    values, text = setting.values, setting.explanation.replace("%", "%%")
    if isinstance(values, Switch):
        add_argument(setting.option, action="store_true", default=None, help=text)
    elif isinstance(values, Several):
        each = values.each
        text += " May be repeated."
        add_argument(setting.option, action="append", type=argument_type(each), metavar=each.metavar, help=text)
    elif isinstance(values, Pair):
        add_argument(setting.option, nargs=2, type=argument_type(values.each), metavar=values.metavar, help=text)
    else:
        add_argument(setting.option, type=argument_type(values), metavar=values.metavar, help=text)


def add_genome(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("genome", type=argument_type(GENOME.values), metavar=GENOME.values.metavar, help=GENOME.help)


def add_index(parser: argparse.ArgumentParser) -> None:
    add_option(parser.add_argument, INDEX)


def add_settings(parser: argparse.ArgumentParser, settings_class: type) -> None:
    options = [setting for setting in declared(settings_class).values() if setting.group]
    groups = {title: parser.add_argument_group(title) for title in dict.fromkeys(each.group for each in options)}
    for setting in options:
        add_option(groups[setting.group].add_argument, setting)
    parser.set_defaults(file_settings=[each.keyword for each in options if each.is_file and each.name != "index"])


def given_settings(settings_class: type[Settings], options: argparse.Namespace, **inputs: Any) -> Settings:
    """`inputs` are the settings that are no options, such as the genome and the samples."""
    keywords = (setting.keyword for setting in declared(settings_class).values() if setting.group)
    return checked_settings(settings_class, **{keyword: getattr(options, keyword) for keyword in keywords}, **inputs)
