"""The passes over one sample's pairs that estimate its abundances.

1. Sum the depths, with each multiread shared among its loci by its likelihoods.
2. Measure each group's usual depth, and how uneven the coverage is.
3. Gather the evidence, and fit the abundances.
4. Do steps 1 and 3 again with the multireads shared by those abundances, since at first a weak copy seems too deep.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.jobs import Job, Result
from flatengine.core.ragged import row_ids
from flatengine.placer.evidence.columns import Blocks
from flatengine.placer.evidence.store import Chunk, Fits, Molecules, Store, UniquePairs
from flatengine.placer.priors.abundances import AbundanceFit
from flatengine.placer.priors.depths import Depths, Footprints
from flatengine.placer.priors.expression import Expression
from flatengine.placer.priors.weighing import GroupedPairs, SharedPairs, UsualDepths, Weighing

# Works on each chunk, and gathers the results in order.
Visit = Callable[[Callable[[Chunk], Any], Sequence[Chunk], Callable[[Any], object]], Job[None]]


class SampleExpression:
    def __init__(
        self, store: Store, scratch: Store, expression: Expression, chunks: Sequence[Chunk], visit: Visit
    ) -> None:
        """`scratch` has each chunk's `UniquePairs`, and the `Fits`, `Molecules` and `Blocks` of the others."""
        self._store = store
        self._scratch = scratch
        self._expression = expression
        self._chunks = chunks
        self._visit = visit

    def abundances(self) -> Job[NDArray[np.float32]]:
        """By group."""
        flat = np.ones(2 * len(self._expression.units.units))
        depths = yield from self._depths(flat)
        weighing = yield from self._weighing(depths, len(flat))
        first = yield from self._fit(weighing, depths, flat)
        del depths  # for a large genome they take 200 MB
        depths = yield from self._depths(first)
        return (yield from self._fit(weighing, depths, first)).astype(np.float32)

    def _pairs(self, chunk: Chunk) -> tuple[SharedPairs, SharedPairs]:
        """The chunk's pairs with one candidate, and the others."""
        unique, others = self._scratch.load(chunk, UniquePairs), self._scratch.load(chunk, Fits)
        groups, ones = self._expression.groups(chunk, unique.locus_keys, unique.reverse), np.ones(len(unique.reverse))
        footprints = Footprints(
            self._store.load(chunk, Blocks), unique.candidates.astype(np.int64), groups & 1, unique.reverse
        )
        alone = SharedPairs(np.arange(len(ones) + 1), footprints, groups, ones, ones, ones > 0, unique.molecules)
        groups = self._expression.groups(chunk, others.locus_keys, others.reverse)
        footprints = Footprints(self._scratch.load(chunk, Blocks), np.arange(len(groups)), groups & 1, others.reverse)
        return alone, SharedPairs(
            others.offsets,
            footprints,
            groups,
            others.fits,
            others.likelihoods,
            others.is_plain,
            self._scratch.load(chunk, Molecules).values,
        )

    def _each(self, work: Callable[[SharedPairs], Result], gather: Callable[[Result], object]) -> Job[None]:
        return self._visit(
            lambda chunk: list(map(work, self._pairs(chunk))), self._chunks, lambda parts: list(map(gather, parts))
        )

    def _depths(self, abundances: FloatArray) -> Job[Depths]:
        units = self._expression.units
        depths = Depths.empty(units.bin_bits, len(units.regions), self._expression.stranded[self._chunks[0].sample])

        def share(shared: SharedPairs) -> tuple[Footprints, FloatArray, FloatArray]:
            pairs, weights = row_ids(shared.offsets), shared.likelihoods * abundances[shared.groups]
            parts = weights * (shared.molecules / np.bincount(pairs, weights))[pairs]
            return shared.footprints, parts, parts * GroupedPairs.of(shared).telling()[pairs]

        yield from self._each(share, lambda parts: depths.add(*parts))
        return depths

    def _weighing(self, depths: Depths, groups: int) -> Job[Weighing]:
        usual = UsualDepths(groups)
        yield from self._each(lambda pairs: usual.measure(pairs, depths), lambda measured: usual.add(*measured))
        return usual.weighing()

    def _fit(self, weighing: Weighing, depths: Depths, start: FloatArray) -> Job[FloatArray]:
        fit = AbundanceFit(weighing.fragments)
        yield from self._each(lambda pairs: weighing.weigh(pairs, depths), fit.add)
        return fit.abundances(start)
