"""Intron lengths fitted to the annotations of six species, by `scripts/fit_presets.py`."""

from pathlib import Path

from flatengine.core.errors import FlatError
from flatengine.core.records import load_record
from flatengine.introns.lengths import IntronLengths
from flatresources import FOLDER

KIND, FORMAT_VERSION = "intron length model", 1
_LATIN_NAMES = {
    "human": "homo sapiens",
    "mouse": "mus musculus",
    "fly": "drosophila melanogaster",
    "worm": "caenorhabditis elegans",
    "arabidopsis": "arabidopsis thaliana",
    "yeast": "saccharomyces cerevisiae",
}
SPECIES = tuple(_LATIN_NAMES)


def preset_path(species: str) -> Path:
    return FOLDER / "species" / f"{species}.json"


def species_preset(name: str) -> IntronLengths:
    """By common name, Latin name or genus, in any letter case."""
    wanted = " ".join(name.lower().replace("_", " ").split())
    for species, latin in _LATIN_NAMES.items():
        if wanted in (species, latin, latin.split()[0]):
            return load_record(preset_path(species), IntronLengths, KIND, FORMAT_VERSION)
    raise FlatError(f"There is no preset for {name!r}; choose the nearest of {', '.join(SPECIES)}, or none.")
