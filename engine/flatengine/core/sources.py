"""Which source a module's compiled code depends on.

A kernel has the functions and constants that its module imports compiled in, so its cached machine code is good only
while that module, and every engine module that it imports directly or through others, is unchanged.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_ENGINE = "flatengine"
_ROOT = Path(__file__).parents[2]
# Parsing the modules would slow every start. These find the statements wherever they stand; an import that is only
# mentioned in a string can at worst cause a needless compilation.
_FROM_IMPORT = re.compile(rf"from[ \t]+({_ENGINE}[\w.]*|\.[\w.]*)[ \t]+import\b[ \t]*(\([^)]*|[^\n;]*)")
_PLAIN_IMPORT = re.compile(rf"import[ \t]([\w., \t]*?{_ENGINE}[\w., \t]*)")
_NAME = re.compile(r"(?:^|[(,])\s*([\w.]+)")  # each in a list, without its alias


@cache
def _file(module: str) -> Path | None:
    """None unless it is one of the engine's modules or packages."""
    parts = module.split(".")
    files = (_ROOT.joinpath(*parts[:-1], f"{parts[-1]}.py"), _ROOT.joinpath(*parts, "__init__.py"))
    return next((path for path in files if path.is_file()), None) if parts[0] == _ENGINE else None


def imported_modules(source: str, package: str) -> Iterator[str]:
    """The engine's modules that a module in `package` imports, in any form and at any depth of indentation."""
    code = re.sub(r"\\\r?\n", " ", re.sub("#.*", "", source))
    for names in _PLAIN_IMPORT.findall(code):
        yield from filter(_file, _NAME.findall(names))
    for origin, names in _FROM_IMPORT.findall(code):
        if path := _file(module := resolve_name(origin, package) if package else origin):
            yield module
            if path.name == "__init__.py":
                yield from filter(_file, (f"{module}.{name}" for name in _NAME.findall(names)))


@cache
def _read(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's checksum and imports."""
    path = _file(module) or Path(inspect.getfile(sys.modules[module]))
    source = path.read_bytes()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    # The top package leads to the API and so to all the engine, which lies above every kernel.
    imports = () if module == _ENGINE else imported_modules(source.decode(), package)
    return hashlib.sha256(source).digest(), frozenset(imports)


@cache
def source_digest(module: str) -> bytes:
    """A checksum of the module and of all the engine's modules that it depends on."""
    found, waiting = {module}, [module]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(_read(name)[0] for name in sorted(found))).digest()
