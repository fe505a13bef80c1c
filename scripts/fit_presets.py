"""Fit a species preset: python scripts/fit_presets.py SPECIES FILE

FILE is an annotation, or a table with the header `length<TAB>count`. resources/flatresources/species/README.md names
the sources of the presets that ship.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import polars as pl

from flatengine.annotation.reading import annotation_format, read_annotation
from flatengine.core.jobs import finish
from flatengine.core.records import save_record
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.introns.presets import FORMAT_VERSION, KIND, SPECIES, preset_path

SHORTEST = 20  # shorter gaps between annotated exons mend frameshifts, and are not spliced


def _counts(path: Path) -> pl.DataFrame:
    if annotation_format(path):
        return pl.Series("length", finish(read_annotation(path)).intron_lengths).value_counts().sort("length")
    return pl.read_csv(path, separator="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("species", choices=SPECIES)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    counts = _counts(arguments.file).filter(pl.col("length") >= SHORTEST)
    fitted = fit_intron_lengths(counts["length"], counts["count"])
    rounded = replace(fitted, head=tuple(float(f"{probability:.5g}") for probability in fitted.head))
    save_record(preset_path(arguments.species), rounded, KIND, FORMAT_VERSION)
    print(f"{arguments.species}: {fitted.introns:,.0f} introns, C = {fitted.smoothing:g}")


if __name__ == "__main__":
    main()
