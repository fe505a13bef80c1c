"""What a run's reads say of which sequences are abundant."""

from typing import NamedTuple

import numpy as np

from flatengine.matcher.scoring.sequences import KeyTable


class Abundance(NamedTuple):
    reads: KeyTable  # the reads of each base call that has at least two


NO_ABUNDANCE = Abundance(KeyTable.of(np.empty(0, np.uint64), np.empty(0)))
