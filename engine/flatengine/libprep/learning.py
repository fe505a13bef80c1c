"""Learning a file's layouts, for both jobs: guess from the reads, correct by alignments, and check every batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.genome.lookup import Index
from flatengine.kits.layout import Given, Layout
from flatengine.libprep.barcodes import as_barcodes
from flatengine.libprep.discovery import discover_layout
from flatengine.libprep.inner_barcodes import with_inner_barcodes
from flatengine.libprep.mixture import Mixture
from flatengine.libprep.overhangs import AlignedReads
from flatengine.libprep.refinement import FEW_TEMPLATES, MANY_TEMPLATES, refine_layout
from flatengine.libprep.symptoms import Symptom, symptoms
from flatengine.libprep.trimming import UNASSIGNED
from flatengine.libprep.umis import with_umis
from flatengine.reads.flows import FlowEvidence, FlowReads
from flatengine.signals.costs import Costs

MAX_LAYOUTS = 8  # of one file; each costs one more trimming of every read
_STUDIED_READS, _STUDIED_FLOWS = 4_000, 600_000
_GUESSED_READS = 8_000
_CHECKED_TEMPLATES = 250  # enough to see a fault that one read in thirty has
_LAST_PART = 6  # a sixth of a sample is the batch's last reads, where a change would otherwise be too small to see
_CLEAR_GAIN = 40.0  # nats: eight reads that lose a long overhang
_COMPARED_BASES, _MISREAD_BASES = 8, 2  # of two adapters; unrelated ones differ in six
_MISCALLED_BASES = 3  # fewer than any kit's random bases
_ADDED_BASES = 2  # that enzymes put on the ends of some of a library's reads
_BARCODE_GAIN = 5.0  # nats for a read that gets a library of its own, as for a long overhang


class Batch(Protocol):
    """Reads of which only a sample is looked at."""

    def __len__(self) -> int: ...

    def take(self, numbers: IntArray) -> FlowReads: ...


def _fit(mixture: Mixture, sample: AlignedReads) -> float:
    """Adapters that are found do not count, or a layout could win by one while it leaves a UMI in."""
    bounds = mixture.choose(sample)
    has_barcode = (bounds["barcode"] != UNASSIGNED) & (bounds["starts_oddly"] == 0) & (len(mixture.main.barcodes) > 1)
    return float(_BARCODE_GAIN * has_barcode.sum() - sample.overhangs(bounds).misfits.sum())


def _fixed_parts(layout: Layout) -> tuple[list[str], str, str]:
    return layout.prefixes, layout.tails, layout.adapter3[:_COMPARED_BASES]


def _is_misread(layout: Layout, earlier: Layout, has_signals: bool) -> bool:
    """Whether it is the earlier one, as learnt from reads with errors in their adapter or at their ends."""
    if (layout.prefixes, layout.tails) != (earlier.prefixes, earlier.tails):
        return False
    ours, theirs = layout.adapter3[:_COMPARED_BASES], earlier.adapter3[:_COMPARED_BASES]
    misreads = sum(first != second for first, second in zip(ours, theirs, strict=False))
    is_alike = ours == theirs or (bool(ours and theirs) and not layout.adapter3_name and misreads <= _MISREAD_BASES)
    if has_signals:  # miscalled flows make random bases seem more or fewer
        return (
            is_alike
            and bool(layout.skipped5) == bool(earlier.skipped5)
            and abs(layout.skipped3 - earlier.skipped3) <= _MISCALLED_BASES
        )
    ends = (layout.skipped5, earlier.skipped5), (layout.skipped3, earlier.skipped3)
    return is_alike and all(first == second or max(first, second) <= _ADDED_BASES for first, second in ends)


def _sampled_rows(total: int, count: int) -> tuple[IntArray, NDArray[np.bool_]]:
    """Rows from all of a batch, and which of them are its last ones."""
    count = min(total, count)
    last = count // _LAST_PART
    # A fixed stride could fall in step with a file in which mates or samples take turns.
    spread = np.sort(np.random.default_rng(0).choice(total - last, count - last, replace=False))
    return np.append(spread, np.arange(total - last, total)), np.arange(count) >= count - last


class LayoutLearner:
    """Give it each batch of a file in turn."""

    def __init__(self, given: Given, references: Sequence[Index], costs: Costs, usual: Sequence[Layout] = ()) -> None:
        """With `usual` layouts, nothing is learnt until the reads fail to fit them."""
        self._given, self._costs = given, costs
        self.mixture = Mixture(tuple(usual), tuple(references))
        self._is_first, self._templated_share = True, 0.5
        self._tried: dict[tuple[str, int], float] = {}  # symptoms that led to nothing, with their shares

    def study(self, reads: Batch) -> bool:
        """Returns whether the layouts have changed."""
        before, is_first, glimpse = self.mixture.layouts, self._is_first, None
        self._is_first = False
        if before:
            size = _CHECKED_TEMPLATES / max(self._templated_share, _CHECKED_TEMPLATES / _STUDIED_READS)
            if not (glimpse := self._symptom(*self._sample(reads, int(size)))):
                return False
        affordable = _STUDIED_FLOWS / (reads.take(_sampled_rows(len(reads), 100)[0]).values.lengths.mean() + 1)
        sample, is_last = self._sample(reads, int(np.clip(affordable, _STUDIED_READS // 4, _STUDIED_READS)))
        if is_first:
            guess = discover_layout(reads.take(_sampled_rows(len(reads), _GUESSED_READS)[0]), self._given)
            self.mixture = replace(self.mixture, layouts=(self._completed(guess, sample, self._given),))
        while symptom := self._symptom(sample, is_last):
            if not self._explain(sample, symptom.shown_by):
                self._tried[symptom.name] = symptom.share
        if glimpse:  # it may be chance, which the larger sample did not bear out
            self._tried.setdefault(glimpse.name, glimpse.share / 2)
        if is_first and len(self.mixture.layouts) > 1:
            self._drop_unneeded(sample)
        return self.mixture.layouts != before

    def _sample(self, reads: Batch, count: int) -> tuple[AlignedReads, NDArray[np.bool_]]:
        rows, is_last = _sampled_rows(len(reads), count)
        sample = AlignedReads.of(reads.take(rows), self._costs, self.mixture.references)
        self._templated_share = float(sample.is_templated.mean())
        return sample, is_last

    def _symptom(self, sample: AlignedReads, is_last: NDArray[np.bool_]) -> Symptom | None:
        """One that is new, or has grown since it was last looked into."""
        found = sample.overhangs(self.mixture.choose(sample))
        for among in (np.ones(len(sample), bool), is_last):
            for symptom in symptoms(sample, found, among, self.mixture.main.key):
                if symptom.share > 2 * self._tried.get(symptom.name, 0):
                    return symptom
        return None

    def _completed(self, layout: Layout, sample: AlignedReads, given: Given) -> Layout:
        layout = refine_layout(layout, sample, given)
        if given.barcodes is None and given.random_bases is None:
            layout = with_inner_barcodes(layout, sample)
        return with_umis(layout, sample)

    def _explain(self, sample: AlignedReads, shown_by: NDArray[np.bool_]) -> bool:
        """Learn a layout from the reads with a symptom, and keep it if the whole sample then fits clearly better."""
        odd, layouts = sample.take(np.flatnonzero(shown_by)), self.mixture.layouts
        # Reads without any of the user's barcodes are still cut right, and stay unassigned.
        is_unassigned = 2 * np.count_nonzero(self.mixture.choose(odd)["barcode"] == UNASSIGNED) > len(odd)
        given = replace(self._given, barcodes="none") if self._given.barcodes and is_unassigned else self._given
        guesses = [discover_layout(odd.reads, given)]
        if given.adapter5 is None and given.adapter3 is None and given.random_bases is None:
            # Reads that were picked for beginning alike mislead the guess, so the alignments also get a free hand.
            key, barcodes = layouts[0].key, () if is_unassigned else layouts[0].barcodes
            guesses.append(replace(guesses[0], key=key, barcodes=barcodes, adapter5="", adapter5_name=""))
        options, has_signals = [], sample.reads.run.evidence is FlowEvidence.SIGNALS
        for layout in dict.fromkeys(self._completed(guess, odd, given) for guess in dict.fromkeys(guesses)):
            for number, earlier in enumerate(layouts if self._given.barcodes is None else ()):
                if merged := as_barcodes(earlier, layout):
                    options.append((*layouts[:number], merged, *layouts[number + 1 :]))
            # A few RNAs that the reference has only in part can pass for a kit with more random bases.
            is_subtle = _fixed_parts(layout) in map(_fixed_parts, layouts)
            needed = MANY_TEMPLATES if is_subtle else FEW_TEMPLATES
            is_new = not any(_is_misread(layout, earlier, has_signals) for earlier in layouts)
            if is_new and len(layouts) < MAX_LAYOUTS and odd.variety(odd.is_templated) >= needed:
                options.append((*layouts, layout))
        best = _fit(self.mixture, sample)
        for option in sorted(options, key=len):
            mixture = replace(self.mixture, layouts=option)
            if (score := _fit(mixture, sample)) > best + _CLEAR_GAIN:
                self.mixture, best = mixture, score
        return self.mixture.layouts != layouts

    def _drop_unneeded(self, sample: AlignedReads) -> None:
        """A guess from a mixed batch may fit none of its parts."""
        for layout in self.mixture.layouts:
            others = replace(self.mixture, layouts=tuple(each for each in self.mixture.layouts if each != layout))
            is_needed = not others.layouts or (self._given.barcodes and layout.barcodes)
            if not is_needed and _fit(others, sample) > _fit(self.mixture, sample) - _CLEAR_GAIN:
                self.mixture = others
