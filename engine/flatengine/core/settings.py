"""Each setting of a job is declared once, on its field in the job's dataclass of settings:

    min_length: Annotated[int, Setting("Minimum insert length", "Shorter inserts…", WholeNumber(1), "hits")] = 18

The option, the row of the form, the Python keyword, the written command line and the label in a report all derive from
that. Ranges are checked where a user gives a value, and not by the dataclass, so that a stored run always opens.
"""

import math
import operator
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

from flatengine.core.errors import FlatError

Settings = TypeVar("Settings")


class Values:
    """What a setting allows, and how such a value is read and written."""

    allowed: str  # completes "It must be …"
    metavar: str | tuple[str, ...]  # stands for the value in a command's help
    labels: Mapping[Any, str] = {}  # the values that a form offers in a list, in words

    def checked(self, value: Any) -> Any:
        """From a Python value or a word of the command line to what the settings hold.

        Raises ValueError or TypeError if it is not `allowed`, or FlatError where there is more to say."""
        raise NotImplementedError

    def from_form(self, text: str) -> Any:
        """From what a person typed to what `checked` takes."""
        return text

    def word(self, value: Any) -> str:
        return str(value)

    def arguments(self, option: str, value: Any) -> list[str]:
        return [option, self.word(value)]


class WholeNumber(Values):
    metavar = "N"

    def __init__(self, minimum: int, maximum: float = math.inf) -> None:
        self._minimum, self._maximum = minimum, maximum
        self.span = f"from {minimum} to {maximum}" if maximum < math.inf else f"above {minimum - 1}"
        self.allowed = f"a whole number {self.span}"

    def checked(self, value: Any) -> int:
        number = int(value) if isinstance(value, str) else operator.index(value)
        if isinstance(value, bool) or not self._minimum <= number <= self._maximum:
            raise ValueError
        return number

    def from_form(self, text: str) -> str:
        """Without the separators of thousands."""
        return re.sub(r"(?<=\d)[,.'\s](?=\d{3}\b)", "", text)


class PositiveNumber(Values):
    def __init__(self, metavar: str, maximum: float = math.inf) -> None:
        self.metavar, self._maximum = metavar, maximum
        self.allowed = "a number above 0" + (f" and at most {maximum:g}" if maximum < math.inf else ", such as 0.001")

    def checked(self, value: Any) -> float:
        number = float(value)
        if isinstance(value, bool) or not (math.isfinite(number) and 0 < number <= self._maximum):
            raise ValueError
        return number

    def from_form(self, text: str) -> str:
        """With a decimal comma or point."""
        return text.replace(",", ".")


class Choice(Values):
    def __init__(self, labels: Mapping[Any, str]) -> None:
        self.labels, self.metavar = labels, "|".join(map(str, labels))
        self.allowed = "one of " + ", ".join(map(repr, labels))

    def checked(self, value: Any) -> Any:
        for choice in self.labels:
            if str(choice) == str(value):
                return choice
        raise ValueError


class Switch(Values):
    """An option that takes no value."""

    allowed = "True or False"

    def __init__(self, off: str, on: str) -> None:
        self.labels = {False: off, True: on}

    def checked(self, value: Any) -> bool:
        if value not in self.labels:
            raise ValueError
        return bool(value)

    def arguments(self, option: str, value: bool) -> list[str]:
        return [option] if value else []


class Text(Values):
    """Text that `tidy` puts in its stored form, or refuses with a FlatError. Empty text is written "none"."""

    def __init__(
        self, metavar: str, allowed: str, tidy: Callable[[str], Any] = str, labels: Mapping[Any, str] | None = None
    ) -> None:
        self.metavar, self.allowed, self._tidy, self.labels = metavar, allowed, tidy, labels or {}

    def checked(self, value: Any) -> Any:
        return self._tidy(os.fsdecode(value))

    def word(self, value: str) -> str:
        return value or "none"


class File(Values):
    """A file or folder. Whether it exists is for the job to say."""

    allowed = "a path"

    def __init__(self, metavar: str) -> None:
        self.metavar = metavar

    def checked(self, value: Any) -> Path:
        return Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib's raises for a name such as ~reads.fq)

    def word(self, value: Path) -> str:
        return f"./{value}" if str(value).startswith("-") else str(value)  # or it would be taken for an option


class Instance(Values):
    """An object that the caller builds, such as a sample."""

    def __init__(self, of: type) -> None:
        self._type, self.allowed = of, f"a {of.__name__}"

    def checked(self, value: Any) -> Any:
        if not isinstance(value, self._type):
            raise TypeError
        return value


class Pair(Values):
    """Two numbers after one option."""

    def __init__(self, each: WholeNumber, metavar: tuple[str, str]) -> None:
        self.each, self.metavar, self.allowed = each, metavar, f"two whole numbers {each.span}"

    def checked(self, value: Any) -> tuple[int, int]:
        if isinstance(value, str):
            raise TypeError
        first, second = value
        return self.each.checked(first), self.each.checked(second)

    def from_form(self, text: str) -> list[str]:
        return text.replace(",", " ").split()

    def word(self, value: tuple[int, int]) -> str:
        return " ".join(map(str, value))

    def arguments(self, option: str, value: tuple[int, int]) -> list[str]:
        return [option, *map(str, value)]


class Several(Values):
    """An option that may be repeated. Python gives one value, or a list."""

    def __init__(self, each: Values, allowed: str = "", max_count: float = math.inf) -> None:
        self.each, self._max_count = each, max_count
        self.allowed = allowed or f"{each.allowed}, or a list of them"

    def checked(self, value: Any) -> tuple[Any, ...]:
        items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        if len(items) > self._max_count:
            raise ValueError
        return tuple(map(self.each.checked, items))

    def from_form(self, text: str) -> list[Any]:
        return [self.each.from_form(part) for part in text.replace(";", ",").strip(",").split(",")]

    def word(self, value: tuple[Any, ...]) -> str:
        return ", ".join(map(self.each.word, value))

    def arguments(self, option: str, value: tuple[Any, ...]) -> list[str]:
        return [word for item in value for word in self.each.arguments(option, item)]


class Setting(NamedTuple):
    title: str  # in the form and the report
    help: str  # whole sentences, which suit a tooltip, a command's help and a docstring alike
    values: Values
    group: str = ""  # its heading in a command's help; without one it is no option, like the genome and the reads
    unset: str = ""  # what is done if no value is given, where the default itself does not say
    keyword: str = ""  # in Python, and with hyphens on the command line; by default the field's name
    name: str = ""  # `declared` takes this and the default from the field
    default: Any = MISSING

    @property
    def option(self) -> str:
        return "--" + self.keyword.replace("_", "-")

    @property
    def is_file(self) -> bool:
        """In the window, files come from the project and not from the form."""
        return isinstance(self.values.each if isinstance(self.values, Several) else self.values, File)

    @property
    def explanation(self) -> str:
        """The help, with the meaning of each choice and the default."""
        choices = self.values.labels.items() if isinstance(self.values, Choice) else ()
        meanings = "; ".join(f"{value}: {label}" for value, label in choices if label != value)
        has_value = self.default not in (MISSING, None, ()) and not isinstance(self.values, Switch)
        default = self.unset or (self.values.word(self.default) if has_value else "")
        return " ".join(filter(None, (self.help, meanings and f"({meanings}.)", default and f"Default: {default}.")))

    def checked(self, value: Any, called: str, typed: str = "") -> Any:
        """An error repeats what the user `called` the setting, and the value or the text that was `typed` for it."""
        try:
            return self.values.checked(value)
        except (ValueError, TypeError, OverflowError) as error:
            raise FlatError(f"{called} must be {self.values.allowed}, not {typed or value!r}.") from error
        except FlatError as error:
            raise FlatError(f"{called}: {error}") from error


GENOME = Setting("Genome", "A FASTA file, compressed or not.", File("GENOME"), keyword="genome")
INDEX = Setting("Index folder", "Where genome indexes are kept.", File("DIR"), "files", "your cache folder", "index")
Genome = Annotated[Path, GENOME]
IndexFolder = Annotated[Path | None, INDEX]


def declared(settings_class: Any) -> dict[str, Setting]:
    """By the names of the fields, in their order."""
    found = {}
    for field in fields(settings_class):
        _, setting = get_args(field.type)
        keyword = setting.keyword or field.name
        found[field.name] = setting._replace(name=field.name, keyword=keyword, default=field.default)
    return found


def checked_settings(settings_class: type[Settings], /, **keywords: Any) -> Settings:
    """From keywords that are named as the command's options. None stands for the default.

    Raises a FlatError that names the keyword at fault, and says what it allows."""
    known = {setting.keyword: setting for setting in declared(settings_class).values()}
    for keyword in keywords:
        if keyword not in known:
            from difflib import get_close_matches  # every start would pay for it

            nearest = get_close_matches(keyword, known, n=1)
            advice = f"did you mean {nearest[0]}?" if nearest else f"the settings are {', '.join(known)}."
            raise FlatError(f"There is no setting {keyword}; {advice}")
    values = {}
    for keyword, setting in known.items():
        if keywords.get(keyword) is not None:
            values[setting.name] = setting.checked(keywords[keyword], keyword)
        elif setting.default is MISSING:
            raise FlatError(f"{keyword} must be given, as {setting.values.allowed}.")
    return settings_class(**values)


def option_arguments(settings: Any) -> list[str]:
    """The options of a command line, for the settings that are not at their defaults."""
    return [
        word
        for setting in declared(type(settings)).values()
        if setting.group and (value := getattr(settings, setting.name)) != setting.default
        for word in setting.values.arguments(setting.option, value)
    ]


def keywords_text(settings_class: type, indent: str = "    ") -> str:
    """The options as keywords, for the list of arguments in a docstring."""
    entries = (
        f"{setting.keyword} ({setting.values.allowed}): {setting.explanation}"
        for setting in declared(settings_class).values()
        if setting.group
    )
    return "\n".join(
        textwrap.fill(each, 100, initial_indent=indent, subsequent_indent=indent + "    ") for each in entries
    )
