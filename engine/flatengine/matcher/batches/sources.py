"""Every file of a run as tasks for the workers, each with the matcher that was calibrated for its reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from flatengine.core.errors import FileError
from flatengine.core.files import stamp, unchanged
from flatengine.core.jobs import Job, Progress
from flatengine.kits.layout import LayoutUse
from flatengine.libprep.learning import LayoutLearner
from flatengine.matcher.batches.batch import SourceMatcher
from flatengine.matcher.batches.tally import Tally
from flatengine.matcher.calibration.abundant_rnas import LearntAbundance, learn_abundance
from flatengine.matcher.calibration.calibration import BATCH_FLOWS, calibrate
from flatengine.matcher.calibration.census import Census
from flatengine.matcher.naming import libraries_of
from flatengine.matcher.search.abundance import NO_ABUNDANCE
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.summary import Source
from flatengine.reads.flows import FlowEvidence, FlowFile, FlowReads, FlowRun
from flatengine.signals.model import SignalModel

_TASK_HITS = 250_000  # a library of repeats gets fewer reads to a task, since memory goes by the hits


class LayoutChangedError(Exception):
    """A file's layout changes part of the way through, so reads before there may be trimmed or named wrongly."""


@dataclass(frozen=True)
class Task:
    matcher: SourceMatcher
    reads: FlowReads
    first_read: int  # how many reads of the run come before these
    fraction: float  # of the whole run


class Sources:
    """Each file or read group is calibrated on its first batch, and its layout is checked on every other."""

    def __init__(self, settings: MatchSettings, files: Sequence[FlowFile], references: References) -> None:
        self._settings = settings
        self._files = files
        self._stamps = {file.path: stamp(file.path) for file in files}
        self.references = references
        self._model = SignalModel.load(settings.model) if settings.model else None
        self._learners: dict[tuple[Path, FlowRun], LayoutLearner] = {}
        self._is_surveyed = False
        self._current_file = 0
        self.matchers: dict[tuple[Path, FlowRun], SourceMatcher] = {}
        self.learnt = LearntAbundance(NO_ABUNDANCE, (), 0, 0)

    def _batches(self, first_file: int = 0) -> Iterator[tuple[Path, FlowReads, float]]:
        for number, file in enumerate(self._files[first_file:], first_file):
            self._current_file = number
            is_empty = True
            with unchanged(file.path):
                for batch in filter(len, file.batches(BATCH_FLOWS)):
                    is_empty = False
                    if stamp(file.path) != self._stamps[file.path]:  # what one pass found must fit the next one's reads
                        raise FileError(file.path, "was changed or removed while it was being read")
                    yield file.path, batch, (number + batch.fraction) / len(self._files)
            if is_empty:
                raise FileError(file.path, "the file holds no reads")

    def _study(self, path: Path, reads: FlowReads) -> bool:
        """Calibrate a new source, or check a known one's layout. Returns whether a layout in use has changed."""
        source = path, reads.run
        is_known = source in self.matchers
        if is_known:
            if not self._learners[source].study(reads.signals_only()):
                return False
            matcher = self.matchers[source]
            calibration = replace(matcher.calibration, mixture=self._learners[source].mixture)
            number, search = matcher.number, matcher.search
        else:
            number = len(self.matchers)
            search = FlowgramSearch(self._settings.of_file(path), self.references.genomes, reads.run.order)
            calibration, self._learners[source] = calibrate(reads, search, self._model)
            has_flows = reads.run.evidence is not FlowEvidence.CALLS
            search = replace(
                search, min_odds=calibration.min_odds, length_counts=calibration.length_counts, has_flows=has_flows
            )
        libraries = libraries_of(self._settings, path, reads.run.group, calibration.mixture.main)
        self.matchers[source] = SourceMatcher(number, libraries, calibration, search, self.references)
        return is_known

    def tasks(self) -> Iterator[Task]:
        """Raises LayoutChangedError, unless the files have been read through once, or surveyed."""
        read_count = 0
        for path, batch, fraction in self._batches():
            if not self._is_surveyed and self._study(path, batch):
                raise LayoutChangedError
            matcher = self.matchers[path, batch.run]
            for reads in batch.parts(int(_TASK_HITS / max(matcher.calibration.hits_per_read, 1))):
                yield Task(matcher, reads, read_count, fraction)
                read_count += len(reads)
        self._is_surveyed = True

    def survey(self) -> Job[None]:
        """Learn every layout of the files that are left, so that the count of calls has to begin again only once."""
        for path, batch, fraction in self._batches(self._current_file):
            self._study(path, batch)
            yield Progress("Learning where the adapters change", fraction)
        self._is_surveyed = True

    def learn_abundance(self, census: Census) -> None:
        """From all sources together, so that a sequence has one prior in every library."""
        matchers = list(self.matchers.values())
        on_target = fmean(matcher.calibration.on_target_fraction for matcher in matchers)
        search_space = matchers[0].search.search_space
        self.learnt = learn_abundance(census, self.references, search_space, on_target, self._settings.max_loci)
        for source, matcher in self.matchers.items():
            search = replace(matcher.search, abundance=self.learnt.abundance, rna_indexes=self.learnt.indexes)
            self.matchers[source] = replace(matcher, search=search)

    def described(self, tally: Tally) -> tuple[Source, ...]:
        files = {file.path: file for file in self._files}
        sources = []
        for (path, run), matcher in self.matchers.items():
            calibration = matcher.calibration
            uses = tuple(
                LayoutUse(layout, tally.layout_reads[matcher.number, number])
                for number, layout in enumerate(calibration.mixture.layouts)
            )
            source = Source(
                path=path,
                format=files[path].format,
                run=run,
                layout=calibration.mixture.main,
                model_origin=calibration.model_origin,
                notes=tuple(dict.fromkeys(files[path].notes)),
                mixture=uses if len(uses) > 1 else (),
                min_odds=matcher.search.min_odds,
                on_target_fraction=calibration.on_target_fraction,
                length_counts=calibration.length_counts,
            )
            sources.append(source)
        return tuple(sources)
