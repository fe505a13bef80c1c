"""Candidates and choices as the rows that people see: 1-based, inclusive, and on named contigs."""

from typing import NamedTuple, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.format import OPERATIONS
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged, row_ids, row_softmax
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import ranges_of
from flatengine.placer.evidence.columns import Candidates, Evidence, fragment_ranges
from flatengine.placer.inference.clipping import clipped
from flatengine.placer.inference.posterior import FATES, PlacementChoice, log_weights, uses_junction
from flatengine.placer.settings import Prior


class Placed(NamedTuple):
    """Some pairs' evidence, and the choice that was made from it."""

    evidence: Evidence
    choice: PlacementChoice

    def clipped_at(self, uncalled: NDArray[np.bool_]) -> "Placed":
        """As alignments are written out: with no read across a junction that is `uncalled`, by its id."""
        chosen = self.choice.chosen[self.choice.chosen >= 0]
        crossing = chosen[uses_junction(self.evidence, uncalled)[chosen]]
        return self._replace(evidence=clipped(self.evidence, crossing, uncalled)) if len(crossing) else self


def _cigar_texts(cigars: Ragged) -> pl.Series:
    operations = pl.DataFrame(
        {
            "row": row_ids(cigars.offsets),
            "length": cigars.values >> 4,
            "kind": pl.Series(list(OPERATIONS)).gather(cigars.values & 15),
        }
    )
    texts = operations.group_by("row").agg(cigar=pl.format("{}{}", "length", "kind").str.join(""))
    return pl.DataFrame({"row": np.arange(cigars.rows)}).join(texts, "row", "left", maintain_order="left")["cigar"]


def mate_rows(contigs: Contigs, candidates: Candidates, indices: IntArray) -> pl.DataFrame:
    """`contig start end strand cigar`, two rows for each of some candidates; null for a mate that is not aligned."""
    records = candidates.records.take(indices)
    rows = ranges_of(contigs, records["starts"].ravel(), records["ends"].ravel()).with_columns(
        strand=pl.Series(["+", "-"]).gather(records["reverse"].ravel().astype(np.int64)),
        cigar=_cigar_texts(candidates.mate_cigars(indices)),
    )
    return rows.select(pl.when(pl.col("cigar").is_not_null()).then(pl.all()))


def candidate_rows(contigs: Contigs, candidates: Candidates) -> pl.DataFrame:
    """Where both mates of each candidate lie. `place` names the candidate in any run."""
    rows = mate_rows(contigs, candidates, np.arange(len(candidates.records)))
    rows = rows.with_columns(place=pl.format("{}:{}:{}", "contig", "start", "cigar").fill_null("*"))
    seconds = rows[1::2].drop("strand").select(pl.all().name.prefix("mate_"))
    both = rows[::2].hstack(seconds).with_columns(place=pl.format("{} {}", "place", "mate_place"))
    return both.select("place", pl.exclude("place", "mate_place"))


def weighed_candidates(contigs: Contigs, found: Candidates, placed: Placed) -> pl.DataFrame:
    """One pair's candidates, the chosen first and then by probability.

    The columns are `place contig start end strand cigar mate_contig mate_start mate_end mate_cigar chosen mismatches
    insert_size`; the log-likelihood's terms and the log-priors in nats, `bases intron_lengths splice_sites mate_gap
    expression junction_frequency`; and the posteriors `model_1 model_2 model_3 both`, and `probability` under the run's
    prior and the verdicts. `place` is of the candidates as the run `found` them, so it stays when a verdict clips one.
    """
    evidence, choice = placed
    records, offsets = evidence.candidates.records, evidence.candidates.offsets
    models = zip(("model_1", "model_2", "model_3", "both"), get_args(Prior), strict=True)
    rows = candidate_rows(contigs, evidence.candidates).with_columns(
        place=candidate_rows(contigs, found)["place"],
        chosen=np.arange(len(records)) == choice.chosen[0],
        mismatches=records["edits"].sum(axis=1),
        insert_size=pl.Series(records["insert_size"].copy()).replace(0, None),
        bases=records["sequence_loglik"].astype(np.float64),
        **{term: records[term].astype(np.float64) for term in ("intron_lengths", "splice_sites", "mate_gap")},
        expression=evidence.priors.expression.astype(np.float64),
        junction_frequency=evidence.priors.junctions.astype(np.float64),
        **{name: row_softmax(log_weights(evidence, prior), offsets) for name, prior in models},
        probability=choice.posteriors,
    )
    return rows.sort("chosen", "probability", descending=True, maintain_order=True)


def pair_rows(contigs: Contigs, labels: pl.DataFrame, placed: Placed) -> pl.DataFrame:
    """As `schema.PAIRS`, given its `pair_id sample read` as `labels`."""
    evidence, choice = placed
    has_locus = choice.chosen >= 0
    starts, ends = np.full((2, len(has_locus)), contigs.starts[0])
    starts[has_locus], ends[has_locus] = fragment_ranges(evidence.candidates.records.take(choice.chosen[has_locus]))
    ranges = ranges_of(contigs, starts, ends).with_columns(probability=choice.probabilities.astype(np.float64))
    return ranges.select(
        *labels,
        pl.Series("fate", [fate.value for fate in FATES]).gather(choice.fates),
        pl.Series("loci", choice.loci),
        pl.when(pl.Series(has_locus)).then(pl.col("probability", "contig", "start", "end")),
    )
