# PyInstaller's recipe. It freezes the FlatGUI that is installed beside PyInstaller.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import flatgui
from flatengine import __version__
from flatresources import FOLDER

sys.path.append(str(Path(SPECPATH).parent))
from installer.contents import UNUSED_MODULES, needed
from installer.notices import write_notices

analysis = Analysis(
    [str(Path(flatgui.__file__).with_name("__main__.py"))],
    # PyDESeq2 and the libraries beneath it ask for each other's versions as they load.
    datas=collect_data_files("flatgui") + collect_data_files("flatresources") + copy_metadata("pydeseq2", recursive=True),
    binaries=collect_dynamic_libs("pydivsufsort", search_patterns=["*divsufsort*.dll", "libdivsufsort*"]),
    excludes=UNUSED_MODULES,
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG", "PDF"]}},
    module_collection_mode={"flatengine": "pyz+py"},  # the kernel cache goes by the engine's source
)
files = needed(analysis.binaries + analysis.datas)
notices = Path(workpath, "licences")
write_notices((source for _, source, _ in analysis.scripts + analysis.pure + files), notices)

icon = str(Path(workpath, "flatgui.png"))  # PyInstaller converts it for macOS and Windows
drawing = QImageReader(str(FOLDER / "icons/flatgui.svg"))
drawing.setScaledSize(QSize(1024, 1024))
drawing.read().save(icon)

# On Windows a program either has a console or cannot print, so the window gets one of its own.
consoles = {"flatgui": sys.platform != "darwin"} | ({"flatgui-window": False} if sys.platform == "win32" else {})
modules = PYZ(analysis.pure)
programs = [
    EXE(
        modules,
        analysis.scripts,
        [("X utf8", None, "OPTION")],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else icon,
        argv_emulation=sys.platform == "darwin",  # a project that is opened from the Finder
    )
    for name, console in consoles.items()
]
folder = COLLECT(*programs, files, Tree(str(notices), prefix="licences"), name="flatgui", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="FlatGUI.app",
        icon=icon,
        version=__version__,
        bundle_identifier="FlatGUI",
        info_plist={
            "CFBundleDocumentTypes": [
                {"CFBundleTypeName": "FlatGUI project", "CFBundleTypeExtensions": ["flatgui"], "CFBundleTypeRole": "Editor"},
                {"CFBundleTypeName": "SFF flowgrams", "CFBundleTypeExtensions": ["sff"], "CFBundleTypeRole": "Viewer"},
            ],
        },
    )
