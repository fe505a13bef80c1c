import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_of_code_lead_somewhere(page):
    text, broken = page.read_text("utf-8"), []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    for path in re.findall(r"`((?:\w+/)+\w+\.py|(?:\w+/){2,})`", text):
        if not any((folder / path).exists() for folder in (ROOT, ROOT / "engine" / "flatengine")):
            broken.append(path)
    assert not broken


def test_the_architecture_names_every_package():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    packages = [*ROOT.glob("flatgui/*/__init__.py"), *ROOT.glob("engine/flatengine/*/__init__.py")]
    assert len(packages) > 20 and not [path for path in packages if f" {path.parent.name}/" not in text]
