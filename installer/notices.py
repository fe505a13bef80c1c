"""The licences of whatever went into the frozen program."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from installer import CHECKOUT, RECIPES
from installer.contents import is_system_library

_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_KEPT_HERE = {  # the folders in licences/ for the packages whose wheels hold no licence
    **dict.fromkeys(("pyside6-essentials", "shiboken6"), "Qt"),
    "array-api-compat": "array-api-compat",
}


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    notices: list[Path]


def _python() -> Library:
    places = Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt")
    return Library("Python", platform.python_version(), [place for place in places if place.exists()])


def _python_packages(sources: set[Path]) -> Iterator[Library]:
    for package in metadata.distributions(path=[sysconfig.get_path("purelib")]):
        files = {Path(file.locate()).resolve(): str(file) for file in package.files or ()}
        if package.name != "flatgui" and not sources.isdisjoint(files):
            notices = [path for path, name in files.items() if _NOTICE.search(name) and ".py" not in path.suffix]
            if kept := _KEPT_HERE.get(package.name.lower().replace("_", "-")):
                notices += (RECIPES / "licences" / kept).iterdir()
            yield Library(package.name, package.version, notices)


def _debian_packages(sources: set[Path]) -> Iterator[Library]:
    def ask(*question: str) -> str:
        return subprocess.check_output(["dpkg-query", *question], text=True)

    libraries = [source for source in sources if is_system_library(str(source))]
    for name in {ask("--search", f"*/{path.parent.name}/{path.name}").partition(":")[0] for path in libraries}:
        version = ask("--show", "--showformat=${Version}", name)
        yield Library(name, version, [Path("/usr/share/doc", name, "copyright")])


def write_notices(sources: Iterable[str], folder: Path) -> None:
    """`sources` are the files that were bundled. A library without a notice stops the build."""
    paths = {Path(source).resolve() for source in sources}
    libraries = [_python(), *_python_packages(paths), *_debian_packages(paths)]
    for library in libraries:
        if not library.notices:
            raise SystemExit(f"No licence was found for {library.name}.")
        (folder / library.name).mkdir(parents=True)
        for number, notice in enumerate(library.notices, 1):
            shutil.copyfile(notice, folder / library.name / f"{number}-{notice.name}")
    lines = sorted((f"{library.name} {library.version}\n" for library in libraries), key=str.lower)
    heading = (
        "FlatGUI is under the licence in LICENSE. It includes these libraries, whose notices are in the folders.\n\n"
    )
    (folder / "README.txt").write_text("".join([heading, *lines]), encoding="utf-8")
    shutil.copyfile(CHECKOUT / "LICENSE", folder / "LICENSE")
