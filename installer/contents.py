"""What the frozen program can do without, of all that PyInstaller finds."""

import re
import sys
from pathlib import Path

Entry = tuple[str, str, str]  # PyInstaller's: the name in the program, the file it comes from, and its kind

UNUSED_MODULES = [
    *("tkinter", "readline", "curses", "setuptools", "pkg_resources", "pydoc_data", "xmlrpc", "IPython"),
    *("PySide6.QtNetwork", "PySide6.QtUiTools", "PySide6.QtDBus"),
    *("PIL._avif", "PIL._webp", "PIL._imagingcms", "PIL._imagingft", "PIL._imagingtk"),
    *("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool"),
]
# Stripping every library would break those that were patched to fit into a wheel.
WORTH_STRIPPING = (
    "libpython*",
    *(f"{name}/**/*.so" for name in ("python3*", "llvmlite", "_polars*", "fastexcel", "kiwisolver", "fontTools")),
)
_UNUSED_FILES = re.compile(
    r"/translations/|/plugins/(egldeviceintegrations|generic|\w*gl\w*integrations|wayland-graphics[\w-]*)/"
    r"|/(lib)?q(eglfs|linuxfb|minimal|vkkhr|vnc|gtk3|tvirtualkeyboard|pdf|tiff|webp|tga|wbmp|gif|jpeg)"
    r"|Qt6?(Egl|Network|Pdf|Qml|Quick|VirtualKeyboard)|opengl32sw"
    r"|mpl-data/(sample_data|images|fonts/afm)|pyqtgraph/(icons/peegee|colors/maps)"
)
# Drivers and fonts need the system's own graphics, C++ and font libraries, which linux/control lists.
# These others are Python's, and Qt's helpers that many desktops lack.
_BUNDLED_SYSTEM_LIBRARIES = re.compile(r"lib(python|ssl|crypto|ffi|sqlite3|lzma|bz2|expat|mpdec|uuid|xcb-|xkbcommon)")


def is_system_library(source: str) -> bool:
    return sys.platform == "linux" and Path(source).name.startswith("lib") and source.startswith(("/lib", "/usr/lib"))


def needed(entries: list[Entry]) -> list[Entry]:
    return [
        (name, source, kind)
        for name, source, kind in entries
        if not _UNUSED_FILES.search(Path(name).as_posix())
        and (not is_system_library(source) or _BUNDLED_SYSTEM_LIBRARIES.match(name))
    ]
