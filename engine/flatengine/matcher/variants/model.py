"""What the caller learnt from a run, which is kept so that any site can be weighed again in the same way."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flatengine.core.records import load_record, save_record
from flatengine.matcher.stored.files import FORMAT_VERSION
from flatengine.matcher.summary import MatchSummary
from flatengine.matcher.variants.families import fit_clonality
from flatengine.matcher.variants.genotypes import Priors
from flatengine.matcher.variants.noise.fitting import expected_noise
from flatengine.matcher.variants.noise.model import NoiseModel

_FILE, _FORMAT = "variant-model.json", "model of variants"


@dataclass(frozen=True)
class VariantModel:
    noise: tuple[NoiseModel, ...]  # by source
    clonality: tuple[float, float]  # as `families.py` gives it
    priors: dict[str, Priors]  # by library

    def save(self, folder: Path) -> None:
        save_record(folder / _FILE, self, _FORMAT, FORMAT_VERSION)

    @classmethod
    def of_run(cls, folder: Path, summary: MatchSummary) -> "VariantModel":
        """For a run whose variants were not called, it is what is expected of any."""
        if summary.ploidies:
            return load_record(folder / _FILE, cls, _FORMAT, FORMAT_VERSION)
        return cls(
            tuple(expected_noise(source.run.evidence) for source in summary.sources), fit_clonality(np.zeros(4), 0), {}
        )
