"""Learning a file's layouts, for both jobs.

1. Guess a layout from the first batch's reads alone (`discover_layout`).
2. Correct it by their alignments (`refine_layout`), and look for inner barcodes and UMIs.
3. Check a sample of every batch for reads that fit badly in one way (`find_anomalies`). Learn a further layout from
   those by steps 1 and 2, and keep it if the whole sample then fits clearly better.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.genome.lookup import Index
from flatengine.kits.layout import GivenParts, Layout
from flatengine.libprep.from_alignments.anomalies import Anomaly, find_anomalies
from flatengine.libprep.from_alignments.refinement import FEW_LOCI, MANY_LOCI, refine_layout
from flatengine.libprep.from_alignments.soft_clips import AlignedSample
from flatengine.libprep.from_reads.barcodes import merge_by_barcodes
from flatengine.libprep.from_reads.discovery import discover_layout
from flatengine.libprep.inner_barcodes import with_inner_barcodes
from flatengine.libprep.mixture import Mixture
from flatengine.libprep.trim.inserts import UNASSIGNED
from flatengine.libprep.umis import with_umis
from flatengine.reads.flows import FlowEvidence, FlowReads
from flatengine.signals.costs import Costs

MAX_LAYOUTS = 8  # of one file; each costs one more trimming of every read. A guess.

_DISCOVERY_READS = 8_000  # for the first guess. A guess, for speed.
# Layouts are learnt from 1,000 to 4,000 reads: as many as have 600,000 flows, judged by 100 reads. A guess, for speed.
_MIN_LEARNING_READS, _MAX_LEARNING_READS, _LEARNING_FLOWS, _PILOT_READS = 1_000, 4_000, 600_000, 100
_CHECKED_ALIGNMENTS = 250  # in each batch: enough to see an anomaly that one read in thirty has. A guess.
_PRIOR_ALIGNED_SHARE = 0.5  # of the reads, until a sample has shown it. A guess.
# A sixth of a sample is the batch's last reads, since a layout that begins there is too rare in the whole. A guess.
_LAST_READS_DIVISOR = 6
_RETRY_GROWTH = 2  # an anomaly that led to no layout is tried again once its share has doubled. A guess.

_MIN_GAIN = 40.0  # nats, for a further layout: eight reads that lose a long soft clip. A guess.
_BARCODE_GAIN = 5.0  # nats for a read that is assigned to a barcode, as much as for losing a long soft clip. A guess.

# Two 3' adapters are one if their first 8 bases differ in at most 2; unrelated ones differ in six. A guess.
_COMPARED_BASES, _MAX_MISREAD_BASES = 8, 2
_MAX_MISCALLED_BASES = 3  # by which miscalls make random bases seem more or fewer; every kit has more. A guess.
_MAX_ADDED_BASES = 2  # that enzymes put on the ends of some of a library's reads. A guess.


class Batch(Protocol):
    """Reads of which only a sample is looked at."""

    def __len__(self) -> int: ...

    def take(self, rows: IntArray, /) -> FlowReads: ...


class _Sample(NamedTuple):
    aligned: AlignedSample
    is_last: NDArray[np.bool_]  # by read: whether it is one of the batch's last


def _sampled_rows(total: int, count: int) -> IntArray:
    """Rows from all of a batch, in order, and then its very last ones."""
    count = min(total, count)
    last = count // _LAST_READS_DIVISOR
    # A fixed stride could fall in step with a file in which mates or samples take turns.
    spread = np.sort(np.random.default_rng(0).choice(total - last, count - last, replace=False))
    return np.append(spread, np.arange(total - last, total))


def _learning_size(reads: Batch) -> int:
    flows_per_read = reads.take(_sampled_rows(len(reads), _PILOT_READS)).values.lengths.mean() + 1
    return int(np.clip(_LEARNING_FLOWS / flows_per_read, _MIN_LEARNING_READS, _MAX_LEARNING_READS))


def _log_likelihood(mixture: Mixture, sample: AlignedSample) -> float:
    """Of the sample's soft clips and barcodes, in nats, up to a constant.

    Adapters that are found do not count, or a layout could win by its adapter while it leaves a UMI in the reads.
    """
    bounds = mixture.aligned_inserts(sample)
    is_assigned = (bounds["barcode"] != UNASSIGNED) & (bounds["prefix_mismatch"] == 0)
    assigned = is_assigned.sum() if len(mixture.main.barcodes) > 1 else 0
    return float(_BARCODE_GAIN * assigned - sample.soft_clips(bounds).costs.sum())


def _completed(guess: Layout, sample: AlignedSample, given: GivenParts) -> Layout:
    layout = refine_layout(guess, sample, given)
    if given.barcodes is None and given.random_bases is None:
        layout = with_inner_barcodes(layout, sample)
    return with_umis(layout, sample)


def _fixed_parts(layout: Layout) -> tuple[list[str], str, str]:
    return layout.prefixes, layout.tails, layout.adapter3[:_COMPARED_BASES]


def _is_misread(layout: Layout, earlier: Layout, has_signals: bool) -> bool:
    """Whether a layout is only the earlier one, as learnt from reads with errors in their adapter or at their ends."""
    if (layout.prefixes, layout.tails) != (earlier.prefixes, earlier.tails):
        return False
    new, old = layout.adapter3[:_COMPARED_BASES], earlier.adapter3[:_COMPARED_BASES]
    mismatches = sum(first != second for first, second in zip(new, old, strict=False))
    if new != old and not (new and old and not layout.adapter3_name and mismatches <= _MAX_MISREAD_BASES):
        return False
    if has_signals:
        is_alike5 = bool(layout.skipped5) == bool(earlier.skipped5)
        return is_alike5 and abs(layout.skipped3 - earlier.skipped3) <= _MAX_MISCALLED_BASES
    ends = (layout.skipped5, earlier.skipped5), (layout.skipped3, earlier.skipped3)
    return all(first == second or max(first, second) <= _MAX_ADDED_BASES for first, second in ends)


class LayoutLearner:
    """Give `study` each batch of a file in turn, and trim the batch by the `mixture` that then stands."""

    def __init__(
        self, given: GivenParts, references: Sequence[Index], costs: Costs, usual: Sequence[Layout] = ()
    ) -> None:
        """With `usual` layouts, nothing is learnt until the reads fail to fit them."""
        self.mixture = Mixture(tuple(usual), tuple(references))
        self._given = given
        self._costs = costs
        self._is_first_batch = True
        self._aligned_share = _PRIOR_ALIGNED_SHARE
        self._dismissed: dict[tuple[str, int], float] = {}  # the shares of anomalies that led to no layout, by key

    def study(self, reads: Batch) -> bool:
        """Returns whether the layouts have changed."""
        before = self.mixture.layouts
        is_first_batch, self._is_first_batch = self._is_first_batch, False
        suspected = None
        if before:
            size = _CHECKED_ALIGNMENTS / max(self._aligned_share, _CHECKED_ALIGNMENTS / _MAX_LEARNING_READS)
            if not (suspected := self._new_anomaly(self._sample(reads, int(size)))):
                return False
        sample = self._sample(reads, _learning_size(reads))
        if is_first_batch:
            guess = discover_layout(reads.take(_sampled_rows(len(reads), _DISCOVERY_READS)), self._given)
            self.mixture = replace(self.mixture, layouts=(_completed(guess, sample.aligned, self._given),))
        while anomaly := self._new_anomaly(sample):
            if not self._learn_from(anomaly, sample.aligned):
                self._dismissed[anomaly.key] = anomaly.share
        if suspected:  # the larger sample may not have shown it; look again only if a check finds more of it
            self._dismissed.setdefault(suspected.key, suspected.share / _RETRY_GROWTH)
        if is_first_batch and len(self.mixture.layouts) > 1:
            self._drop_unneeded(sample.aligned)
        return self.mixture.layouts != before

    def _sample(self, reads: Batch, count: int) -> _Sample:
        rows = _sampled_rows(len(reads), count)
        aligned = AlignedSample.of(reads.take(rows), self._costs, self.mixture.references)
        self._aligned_share = float(aligned.is_aligned.mean())
        return _Sample(aligned, np.arange(len(rows)) >= len(rows) - len(rows) // _LAST_READS_DIVISOR)

    def _new_anomaly(self, sample: _Sample) -> Anomaly | None:
        """One that is new, or has grown since it was dismissed, in the whole sample or among its last reads."""
        clips = sample.aligned.soft_clips(self.mixture.aligned_inserts(sample.aligned))
        for among in (np.ones(len(sample.aligned), bool), sample.is_last):
            for anomaly in find_anomalies(sample.aligned, clips, among, self.mixture.main.key):
                if anomaly.share > _RETRY_GROWTH * self._dismissed.get(anomaly.key, 0):
                    return anomaly
        return None

    def _layouts_of(self, anomalous: AlignedSample) -> list[Layout]:
        """The layouts that some reads may have, learnt from those alone."""
        # Reads without any of the user's barcodes are still trimmed right, and stay unassigned.
        unassigned = np.count_nonzero(self.mixture.aligned_inserts(anomalous)["barcode"] == UNASSIGNED)
        are_unassigned = 2 * unassigned > len(anomalous)
        given = replace(self._given, barcodes="none") if self._given.barcodes and are_unassigned else self._given
        guesses = [discover_layout(anomalous.reads, given)]
        if given.adapter5 is None and given.adapter3 is None and given.random_bases is None:
            # Reads that were picked for beginning alike mislead the guess, so also leave their start to the alignments.
            first = self.mixture.layouts[0]
            barcodes = () if are_unassigned else first.barcodes
            guesses.append(replace(guesses[0], key=first.key, barcodes=barcodes, adapter5="", adapter5_name=""))
        return list(dict.fromkeys(_completed(guess, anomalous, given) for guess in dict.fromkeys(guesses)))

    def _proposals(self, anomalous: AlignedSample) -> list[tuple[Layout, ...]]:
        """The file's layouts with that of some reads added, or merged into one of them as a further barcode."""
        layouts = self.mixture.layouts
        has_signals = anomalous.reads.run.evidence is FlowEvidence.SIGNALS
        proposals = []
        for layout in self._layouts_of(anomalous):
            for index, earlier in enumerate(layouts if self._given.barcodes is None else ()):
                if merged := merge_by_barcodes(earlier, layout):
                    proposals.append((*layouts[:index], merged, *layouts[index + 1 :]))
            # A few RNAs that the reference has only in part can pass for a kit with more random bases.
            min_loci = MANY_LOCI if _fixed_parts(layout) in map(_fixed_parts, layouts) else FEW_LOCI
            is_new = not any(_is_misread(layout, earlier, has_signals) for earlier in layouts)
            if is_new and len(layouts) < MAX_LAYOUTS and anomalous.unrelated_loci(anomalous.is_aligned) >= min_loci:
                proposals.append((*layouts, layout))
        return proposals

    def _learn_from(self, anomaly: Anomaly, sample: AlignedSample) -> bool:
        """Returns whether a layout of the anomaly's reads made the whole sample fit clearly better, and was kept."""
        before = self.mixture.layouts
        best = _log_likelihood(self.mixture, sample)
        for layouts in sorted(self._proposals(sample.take(np.flatnonzero(anomaly.reads))), key=len):
            mixture = replace(self.mixture, layouts=layouts)
            if (log_likelihood := _log_likelihood(mixture, sample)) > best + _MIN_GAIN:
                self.mixture, best = mixture, log_likelihood
        return self.mixture.layouts != before

    def _drop_unneeded(self, sample: AlignedSample) -> None:
        """The first guess, if it came from a mixed batch, may fit none of the batch's parts."""
        for layout in self.mixture.layouts:
            others = replace(self.mixture, layouts=tuple(each for each in self.mixture.layouts if each != layout))
            if not others.layouts or (self._given.barcodes and layout.barcodes):
                continue
            if _log_likelihood(others, sample) > _log_likelihood(self.mixture, sample) - _MIN_GAIN:
                self.mixture = others
