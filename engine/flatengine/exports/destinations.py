"""Where outputs go: every file that a command will write, checked against the others before any work is done."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from itertools import combinations, count
from pathlib import Path
from unicodedata import normalize

from flatengine.bam.format import INDEX_ENDINGS
from flatengine.core.endings import format_of
from flatengine.core.errors import FileError
from flatengine.core.files import check_outputs, writing


def _folded(name: object) -> str:
    """As the usual file systems of macOS and Windows compare names."""
    return normalize("NFD", str(name)).casefold()


def _ignores_case(folder: Path) -> bool:
    existing = next(each for each in (folder, *folder.parents) if each.is_dir())
    with writing(existing), tempfile.NamedTemporaryFile(prefix=".flatgui-", dir=existing) as probe:
        return Path(probe.name).with_name(Path(probe.name).name.upper()).exists()


def _are_one_file(first: Path, second: Path) -> bool:
    """Of resolved paths, which need not exist."""
    return first == second or (_folded(first) == _folded(second) and _ignores_case(first.parent))


def with_index(path: Path, kind: str = "") -> list[Path]:
    """Of a BAM, SAM or VCF file. One index is written, and an old one of the other kind is removed."""
    endings = {"sam": (), "vcf": (".tbi", ".csi") * (path.suffix == ".gz")}.get(kind or format_of(path), INDEX_ENDINGS)
    return [path, *(Path(f"{path}{ending}") for ending in endings)]


def check_destinations(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], others: Iterable[Path] = ()
) -> None:
    """`others` are written too, but have been checked by themselves."""
    paths = list(filter(None, outputs))
    check_outputs(paths, inputs)
    alike: dict[str, list[tuple[Path, Path]]] = {}
    for path in (*paths, *others):
        alike.setdefault(_folded(resolved := path.resolve()), []).append((path, resolved))
    for (path, first), (other, second) in (pair for group in alike.values() for pair in combinations(group, 2)):
        if _are_one_file(first, second):
            why = "" if first == second else f", since this drive takes it for {other.name}"
            raise FileError(path, f"is named for two outputs{why}")


def sample_path(output: Path, name: str) -> Path:
    is_compressed = format_of(output.with_suffix("")) == format_of(output)
    ending = "".join(output.suffixes[-2:]) if is_compressed else output.suffix
    return output.with_name(f"{output.name.removesuffix(ending)}.{name}{ending}")


def sample_paths(output: Path, samples: Sequence[str]) -> dict[str, Path]:
    """For one sample the output itself; for several, PLACED.NAME.bam. Names that would be one file are numbered."""
    if len(samples) == 1:
        return {samples[0]: output}
    folder, paths = output.parent.resolve(), dict[str, Path]()
    safe = {sample: re.sub(r"[^\w.+-]", "_", sample) for sample in samples}
    for sample in sorted(samples, key=lambda sample: safe[sample] != sample):  # a safe name keeps its own file
        names = (sample_path(output, safe[sample] + f"~{number}" * (number > 1)).name for number in count(1))
        free = (
            name for name in names if not any(_are_one_file(folder / name, folder / p.name) for p in paths.values())
        )
        paths[sample] = output.with_name(next(free))
    return {sample: paths[sample] for sample in samples}


def numbering_notes(paths: dict[str, Path]) -> list[str]:
    """For those of `sample_paths` whose names do not tell whose they are."""
    numbered = [f"The reads of {name} are in {path.name}." for name, path in paths.items() if "~" in path.name]
    return numbered if len(paths) > 1 else []
