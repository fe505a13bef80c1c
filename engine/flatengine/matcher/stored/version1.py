"""Reading a run of format version 1, which FlatGUI 0.1 wrote. Nothing in its folder is altered.

It has `summary.json` for `run.json`, all flow values end to end in the raw file `signals`, extras as NumPy archives,
and no index by position. Its hits have no `edits`, so these are recovered from the text columns as they are read.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from flatengine.core.arrays import expand_ranges
from flatengine.core.bases import CODES
from flatengine.core.errors import FileError
from flatengine.core.files import reading, stamp
from flatengine.core.ragged import Ragged
from flatengine.core.records import load_record
from flatengine.matcher.stored.edits import (
    ABSENT,
    CLIP,
    DELETION,
    HIT_EDIT,
    HIT_EDIT_RECORD,
    INSERTION,
    MISMATCH,
    edit_lists,
)
from flatengine.matcher.stored.files import FORMAT_NAME, FORMAT_VERSION, Extras, RunFiles, batch_path
from flatengine.matcher.summary import MatchSummary
from flatengine.reads.carried import Carried

SUMMARY_FILE = "summary.json"
_RENAMED_IN_SOURCE = {"least_odds": "min_odds", "native_share": "on_target_fraction"}
_KINDS = {"M": MISMATCH, "I": INSERTION, "D": DELETION, "S": CLIP}  # what each CIGAR operation may hold
_FLOW_CHANGE = r"^[ACGT](?<flow>\d+) (?:(?<signal>[\d.]+) )?(?<called_length>\d+)>(?<matched_length>\d+)$"


def _rename_fields(summary: dict[str, Any]) -> None:
    for source in summary["sources"]:
        source |= {new: source.pop(old) for old, new in _RENAMED_IN_SOURCE.items() if old in source}


def _base_edits(hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each edit of each `row`, without its flow, by laying `called` against `matched` as `cigar` says."""
    called, matched = Ragged.from_strings(hits["called"]), Ragged.from_strings(hits["matched"])
    items = hits["cigar"].str.extract_all(r"\d+\D").to_frame().with_row_index("row").explode("cigar")
    lengths = items["cigar"].str.head(-1).cast(pl.Int64).to_numpy()
    kinds = items["cigar"].str.tail(1).replace_strict(_KINDS, return_dtype=pl.Int8).to_numpy()
    in_read, in_genome = kinds != DELETION, (kinds == MISMATCH) | (kinds == DELETION)
    # The CIGARs cover both columns' letters end to end, so running sums give where each operation begins in them.
    read_starts, genome_starts = ((lengths * covers).cumsum() - lengths * covers for covers in (in_read, in_genome))

    columns = np.where(kinds == CLIP, 1, lengths)  # of the alignment; a clipped end counts as one
    item, step = np.arange(len(columns)).repeat(columns), expand_ranges(0, columns)
    in_called = read_starts[item] + step * in_read[item]
    called_bases, matched_bases = (
        CODES[letters.values.take(indices, mode="clip")].astype(np.int8)
        for letters, indices in ((called, in_called), (matched, genome_starts[item] + step))
    )
    differs = np.flatnonzero((kinds[item] != MISMATCH) | (called_bases != matched_bases))
    item = item[differs]
    rows, is_clip = items["row"].to_numpy()[item], kinds[item] == CLIP
    return pl.DataFrame(
        {
            "row": rows,
            "kind": kinds[item],
            "offset": in_called[differs] - called.offsets[rows],
            "length": np.where(is_clip, lengths[item], 1),
            "called_base": np.where(in_read[item] & ~is_clip, called_bases[differs], ABSENT),
            "matched_base": np.where(in_genome[item], matched_bases[differs], ABSENT),
        }
    )


def _flow_fields(changes: pl.Series) -> pl.DataFrame:
    """A row for each edit that `changes` speaks of: the `row` of its hit, its `rank` there, and its flow's fields."""
    texts = changes.str.split("; ").to_frame().with_row_index("row").explode("changes").drop_nulls()
    fields = texts.select("row", pl.col("changes").str.extract_groups(_FLOW_CHANGE).struct.unnest())
    fields = fields.with_columns(pl.col("signal").str.replace(".", "", literal=True)).cast({pl.String: pl.Int32})
    bases = (fields["matched_length"] - fields["called_length"]).abs().fill_null(1).to_numpy()
    return fields[np.arange(len(fields)).repeat(bases)].with_columns(rank=pl.int_range(pl.len()).over("row"))


def _recovered_edits(texts: pl.Series) -> pl.Series:
    hits = texts.struct.unnest()
    is_edited, counts = ~hits["exact"].to_numpy(), np.zeros(len(hits), np.int64)
    records = np.empty(0, HIT_EDIT_RECORD)
    if len(hits := hits.filter(is_edited)):
        is_base = pl.col("kind") != CLIP
        edits = _base_edits(hits).with_columns(rank=pl.when(is_base).then(is_base.cum_sum().over("row") - 1))
        edits = edits.cast({"rank": pl.Int64}).join(
            _flow_fields(hits["changes"]), ["row", "rank"], "left", maintain_order="left"
        )
        counts[is_edited] = np.bincount(edits["row"], minlength=len(hits))
        records = np.empty(len(edits), HIT_EDIT_RECORD)
        for name in HIT_EDIT.to_schema():
            records[name] = edits[name].fill_null(ABSENT).to_numpy()
    return edit_lists(Ragged.from_lengths(records, counts))


class Version1Files(RunFiles):
    def summary(self) -> MatchSummary:
        return load_record(self.folder / SUMMARY_FILE, MatchSummary, FORMAT_NAME, FORMAT_VERSION, {1: _rename_fields})

    def _stored_hits(self, batches: Sequence[int]) -> pl.LazyFrame:
        texts = pl.struct("exact", "called", "matched", "cigar", "changes")
        edits = texts.map_batches(_recovered_edits, pl.List(HIT_EDIT), is_elementwise=True)
        return super()._stored_hits(batches).with_columns(edits=edits)

    def flow_values(self, batch: int) -> Ragged:
        firsts, lengths = self.reads([batch]).select("first_value", "flows").collect()
        path, start, stop = self.folder / "signals", firsts[0], firsts[-1] + lengths[-1]
        if 2 * stop > stamp(path)[0]:
            raise FileError(path, "the stored signals are cut short; match the reads again")
        with reading(path):
            return Ragged.from_lengths(np.fromfile(path, np.uint16, stop - start, offset=2 * start), lengths.to_numpy())

    def extras(self, batch: int) -> Extras:
        if not (path := batch_path(self.folder, "extras", batch).with_suffix(".npz")).exists():
            return Extras()
        with reading(path), np.load(path) as saved:
            qualities = Ragged(saved["qualities"], saved["quality_offsets"]) if "qualities" in saved else None
            carried = Carried(Ragged(saved["tags"], saved["tag_offsets"]), saved["flags"]) if "tags" in saved else None
        return Extras(qualities, carried)
