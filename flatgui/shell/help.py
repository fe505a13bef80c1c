"""The manual, read from the Markdown pages that ship with the program."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextCursor, QTextTable
from PySide6.QtWidgets import QDialog, QListWidget, QMessageBox, QTextBrowser, QWidget

from flatengine.core.version import __version__
from flatgui.widgets.basic import framed, row
from flatgui.widgets.theme import colours
from flatresources import FOLDER

FIRST_PAGES = ("window", "matching", "placement", "projects", "inputs", "outputs")
PICTURE_WIDTH = 740


def manual_pages() -> list[Path]:
    """A wheel has them among the resources; a checkout, in docs/."""
    folder = FOLDER / "docs" if (FOLDER / "docs").is_dir() else FOLDER.parents[1] / "docs"
    order = {name: number for number, name in enumerate(FIRST_PAGES)}
    return sorted(folder.glob("[!.]*.md"), key=lambda page: (order.get(page.stem, len(order)), page.stem))


class Page(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openExternalLinks=True)
        self.document().setDocumentMargin(20)
        self.sourceChanged.connect(self._loosen)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """Screenshots are made to fit the page."""
        if not QUrl(name).path().endswith(".png"):
            return super().loadResource(kind, name)
        image, density = QImage(self.source().resolved(name).toLocalFile()), self.devicePixelRatioF()
        width = min(image.width(), round(PICTURE_WIDTH * density))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(density)
        return image

    def _loosen(self) -> None:
        """Qt sets Markdown without air around headings or in tables."""
        block = self.document().begin()
        while block.isValid():
            if (spacing := block.blockFormat()).headingLevel() > 1:
                spacing.setTopMargin(22)
                spacing.setBottomMargin(6)
                QTextCursor(block).setBlockFormat(spacing)
            block = block.next()
        for table in self.document().rootFrame().childFrames():
            if isinstance(table, QTextTable):
                grid = table.format()
                grid.setCellPadding(5)
                grid.setTopMargin(8)
                grid.setBottomMargin(8)
                grid.setBorderBrush(QColor(colours().border))
                table.setFormat(grid)


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("FlatGUI manual")
        self.contents, self.page = QListWidget(), Page()
        self.contents.setWordWrap(True)
        self.contents.setFixedWidth(230)
        pages = manual_pages()
        self.contents.addItems([page.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for page in pages])
        self._names = [page.name for page in pages]
        self.contents.currentRowChanged.connect(lambda number: self.page.setSource(QUrl.fromLocalFile(pages[number])))
        self.page.sourceChanged.connect(self._follow_link)
        self.contents.setCurrentRow(0)
        cards = (framed(row(part, margin=6), "card") for part in (self.contents, self.page))
        self.setLayout(layout := row(*cards, margin=10))
        layout.setStretch(1, 1)
        self.resize(1090, 680)

    def _follow_link(self, address: QUrl) -> None:
        if address.fileName() in self._names:
            with QSignalBlocker(self.contents):
                self.contents.setCurrentRow(self._names.index(address.fileName()))


def show_manual(window: QWidget) -> None:
    manual = window.findChild(Manual) or Manual(window)
    manual.show()
    manual.raise_()


def show_about(window: QWidget) -> None:
    purpose = "Flowgram matching and RNA-seq placement, with a probability for each answer."
    QMessageBox.about(window, "About FlatGUI", f"<h3>FlatGUI {__version__}</h3><p>{purpose}</p>")
