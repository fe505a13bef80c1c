"""The names that libraries have in tables."""

from pathlib import Path

from flatengine.kits.layout import Barcode, Layout
from flatengine.matcher.settings import MatchSettings
from flatengine.samples.file_names import numbered_apart, short_names
from flatengine.samples.read_groups import declared_samples
from flatengine.samples.table import UNASSIGNED, Lane


def sample_barcodes(settings: MatchSettings) -> list[Barcode]:
    """The barcodes that the user gave samples, each named after its sample. Call it with the settings `of_file`."""
    return [Barcode(each.name, lane.barcode) for each in settings.samples for lane in each.lanes if lane.barcode]


def _file_name(settings: MatchSettings, path: Path) -> str:
    """A short name for the file that no sample has, since libraries of one name are merged."""
    paths = list(dict.fromkeys(settings.reads))
    return numbered_apart(short_names(paths), [sample.name for sample in settings.samples])[paths.index(path)]


def _holds(lane: Lane, group: str) -> bool:
    """Whether the lane has the read group, which is named by its sample (SM) if it has one, and else by its ID."""
    return group in lane.read_groups or bool(set(lane.read_groups) & set(declared_samples(lane.reads).get(group, ())))


def _source_name(settings: MatchSettings, path: Path, group: str) -> str:
    lanes = [(each.name, lane) for each in settings.of_file(path).samples for lane in each.lanes if not lane.barcode]
    if owner := next((name for name, lane in lanes if _holds(lane, group)), None):
        return owner
    name = next((name for name, lane in lanes if not lane.read_groups), None) or _file_name(settings, path)
    return f"{name}.{group}" if group else name


def is_split(settings: MatchSettings, layout: Layout) -> bool:
    """Whether a file's reads are demultiplexed.

    One barcode is enough only if the user gave it, since the other reads may then be of other people's samples.
    """
    return len(layout.barcodes) >= (2 if settings.barcodes is None else 1)


def libraries_of(settings: MatchSettings, path: Path, group: str, layout: Layout) -> tuple[str, ...]:
    """The names for a file's read `group`: its own, or one for each barcode and a last for reads that have none."""
    name = _source_name(settings, path, group)
    if sample_barcodes(settings.of_file(path)):
        return (*(barcode.name for barcode in layout.barcodes), f"{name}.{UNASSIGNED}")
    if not is_split(settings, layout):
        return (name,)
    return (*(f"{name}.{barcode.name}" for barcode in layout.barcodes), f"{name}.{UNASSIGNED}")
