"""The light and the dark look. Widgets follow QPalette; the colours of data are `figures.palette.Ink`."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QImage, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from flatengine.figures.palette import Ink
from flatresources import FOLDER

ICONS = FOLDER / "icons"
LOOKS = ("System", "Light", "Dark")


@dataclass(frozen=True)
class Colours:
    ground: str  # behind the cards
    surface: str
    hover: str
    line: str
    border: str
    accent: str
    on_accent: str
    selection: str
    warning: str  # behind a message


LIGHT = Colours("#F4F5F8", "#FFFFFF", "#EAEDF2", "#E4E7EC", "#CDD3DC", "#1F63C6", "#FFFFFF", "#E1ECFC", "#FFF4DB")
DARK = Colours("#14161B", "#1D2027", "#2A2E37", "#2C313A", "#414855", "#5C9CF5", "#0E1420", "#253A5A", "#3D3218")


def is_dark() -> bool:
    return QApplication.palette().base().color().lightness() < 128


def colours() -> Colours:
    return DARK if is_dark() else LIGHT


def colour(ink: Ink) -> QColor:
    return QColor(ink.hex(is_dark()))


def icon(name: str, ink: Ink = Ink.MUTED, gap: int = 0) -> QIcon:
    """In the present look; ask again on a PaletteChange event. `gap` is room on its right, in 16ths of its size."""
    return _icon(name, colour(ink).name(), gap)


@cache
def _icon(name: str, hexadecimal: str, gap: int) -> QIcon:
    drawing = (ICONS / f"{name}.svg").read_text().replace("currentColor", hexadecimal)
    sized = drawing.replace("<svg ", '<svg width="96" height="96" ')  # sharp at any density
    return QIcon(QPixmap.fromImage(QImage.fromData(sized.encode()).copy(0, 0, 96 + 6 * gap, 96)))


def sequence_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font


def apply_look(look: str) -> None:
    application = cast(QApplication, QApplication.instance())
    dark = look == "Dark" or (look == "System" and application.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    windows = [widget for widget in application.topLevelWidgets() if widget.styleSheet()]
    for window in windows:
        window.setStyleSheet("")  # or its widgets would keep the old palette
    application.setStyle("Fusion")
    application.setPalette(_palette(_names(dark)))
    for window in windows:
        window.setStyleSheet(style_sheet())


def style_sheet() -> str:
    """For a window. On the application it would be applied anew at each step of building a panel."""
    size = QApplication.font().pointSizeF()
    sizes = {"small": f"{size * 0.92:.1f}pt", "large": f"{size * 1.2:.1f}pt", "huge": f"{size * 1.7:.1f}pt"}
    template = Template(Path(__file__).with_name("theme.qss").read_text())
    return template.substitute(_names(is_dark()) | sizes, icons=ICONS.as_posix())


def _names(dark: bool) -> dict[str, str]:
    return asdict(DARK if dark else LIGHT) | {ink.name.lower(): ink.hex(dark) for ink in Ink}


def _palette(names: dict[str, str]) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(names["surface"]), QColor(names["ground"]))
    for name, roles in {
        "text": (role.Text, role.WindowText, role.ButtonText, role.ToolTipText),
        "surface": (role.Base, role.ToolTipBase),
        "ground": (role.AlternateBase,),
        "muted": (role.PlaceholderText,),
        "line": (role.Mid,),
        "accent": (role.Highlight, role.Link, role.LinkVisited, role.Accent),
        "on_accent": (role.HighlightedText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(names[name]))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(names["grey"]))
    return palette
