"""What an empty project shows."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flatengine.figures.palette import Ink
from flatengine.project.example import VIRUS
from flatgui.widgets.basic import STRETCH, Button, Symbol, column, framed, label, row
from flatgui.workspace.launching import choose_files
from flatgui.workspace.preferences import recent_projects
from flatgui.workspace.workspace import Workspace

_JOBS = (
    (
        "hits",
        "Match flowgrams",
        "Find the reads that base calling loses, and tell variants from miscalls. Takes SFF, Ion Torrent or Ultima "
        "BAM, or FASTQ.",
    ),
    (
        "junctions",
        "Place RNA-seq reads",
        "Put each multiread where it most probably belongs, and call junctions. Takes FASTQ or BAM.",
    ),
)
_EXAMPLES = (
    (
        "",
        "Open the example",
        "Simulated small RNAs of Arabidopsis, and a simulated RNA-seq experiment with a skipped exon to find",
    ),
    (VIRUS, "Open the virus example", "Simulated 454 reads, with one true indel and one miscall that looks like it"),
)


class Welcome(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.choose = Button("Choose files…", lambda: choose_files(self, workspace), "primary")
        self.example, self.virus = (
            Button(words, partial(workspace.example_wanted.emit, which), tip=tip) for which, words, tip in _EXAMPLES
        )
        invitation = label("Drop reads and a genome here", "title")
        advice = label(
            "Several at once, gzipped or not. An annotation is optional. Your files are never changed.", "muted"
        )
        for text in (invitation, advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        picture = row(STRETCH, Symbol("drop", 48, Ink.BLUE), STRETCH)
        buttons = row(STRETCH, self.choose, self.example, self.virus, STRETCH)
        zone = framed(column(picture, invitation, advice, buttons, spacing=14, margin=40), "drop")
        page = column(STRETCH, zone, row(*(_job(*words) for words in _JOBS), spacing=24, margin=8), spacing=16)
        self.recent = [
            Button(title, partial(workspace.project_wanted.emit, path), "link", tip=str(path))
            for path, title in list(recent_projects().items())[:4]
            if path != workspace.project.path
        ]
        if self.recent:
            heading = row(label("Recent projects", "strong"), margin=8)
            page.addLayout(column(heading, *(row(button, STRETCH) for button in self.recent), spacing=0))
        page.addStretch(1)
        middle = framed(page)
        middle.setMaximumWidth(780)
        self.setLayout(row(middle, margin=16))


def _job(symbol: str, title: str, purpose: str) -> QWidget:
    return framed(
        column(row(Symbol(symbol, 18), label(title, "strong")), label(purpose, "muted", wrap=True), STRETCH, spacing=4)
    )
