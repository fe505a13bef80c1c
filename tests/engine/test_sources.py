"""An edit must change the digest of exactly the modules that depend on it, or stale machine code would run."""

import grimp
import pytest

from flatengine.core import sources


def forget():
    for function in (sources._file, sources._read, sources.source_digest):
        function.cache_clear()


@pytest.fixture
def engine(tmp_path, monkeypatch):
    files = {
        "__init__.py": "def api():\n    import flatengine.b.other",
        "a/__init__.py": "",
        "a/sibling.py": "from flatengine.b.used import X",
        "b/__init__.py": "",
        "b/used.py": "from flatengine.b.deep import X\ndef later():\n    import flatengine.a.kernel",
        "b/deep.py": "X = 1",
        "b/spare.py": "",
        "b/other.py": "",
    }
    for name, text in files.items():
        (path := tmp_path / "flatengine" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.setattr(sources, "_ROOT", tmp_path)
    yield tmp_path / "flatengine"
    forget()


def digest():
    forget()
    return sources.source_digest("flatengine.a.kernel")


@pytest.mark.parametrize(
    "statement",
    [
        "from flatengine.b.used import X",
        "from flatengine.b import used",
        "from flatengine.b import spare as other, used as u",
        "from flatengine.b import (  # (two of them)\n    spare,\n    used,\n)",
        "from flatengine.b import spare, \\\n    used",
        "import flatengine.b.used",
        "import os, flatengine.b.used as used",
        "def f():\n    from flatengine.b.used import X",
        "if True: from flatengine.b import used; other = 1",
        "from ..b import used",
        "from . import sibling",
        "from .sibling import *",
    ],
)
def test_each_form_of_import_is_followed_and_no_more(engine, statement):
    (engine / "a/kernel.py").write_text(f"from flatengine import api\n# import flatengine.b.other\n{statement}\n")
    before = digest()
    (engine / "b/other.py").write_text("X = 2")
    assert digest() == before
    (engine / "b/deep.py").write_text("X = 2")
    assert digest() != before


def test_it_finds_the_imports_that_a_parser_finds():
    graph = grimp.build_graph("flatengine", cache_dir=None)
    for module in graph.modules - {"flatengine"}:
        found, parsed = sources._read(module)[1], graph.find_modules_directly_imported_by(module)
        assert parsed <= found and all(graph.find_children(extra) for extra in found - parsed), module
