"""Hits as a sorted, indexed BAM file."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.cigars import left_align
from flatengine.bam.differences import differences
from flatengine.bam.encode import Alignments, Tag, encode, umi_tag
from flatengine.bam.format import SECONDARY
from flatengine.bam.header import Header, contig_numbers
from flatengine.bam.names import legal_value, renaming_notes
from flatengine.bam.records import Records, reverse_spans
from flatengine.bam.writer import write_sorted_bam
from flatengine.core.jobs import Job, Workers
from flatengine.core.ragged import Ragged
from flatengine.core.spans import take_rows
from flatengine.exports.contig_names import KEYS, distinct_contigs
from flatengine.matcher.stored.descriptions import apply_edits, cigars_of, sequence_codes
from flatengine.matcher.stored.edits import edit_records
from flatengine.matcher.stored.files import Extras
from flatengine.reads.carried import KEPT_FLAGS
from flatengine.runs.matching.hit_rows import HitRows, best_first

_MAX_MAPPING_QUALITY = 60  # MAPQ of a certain hit. From the convention of BWA and minimap2.
_PART = 25_000  # hits that are encoded at once

_Part = tuple[pl.DataFrame, Extras]  # hits, whose `read_id` counts from their batch's first, and that batch's extras


def _texts(column: pl.Series) -> Ragged:
    return Ragged.from_strings(column.cast(pl.String).fill_null(""))


def _mapping_qualities(probabilities: NDArray[np.float32]) -> NDArray[np.float64]:
    """MAPQ = -10 log10(1 - probability), rounded."""
    error_probabilities = np.maximum(1 - probabilities.astype(float), 10 ** (-_MAX_MAPPING_QUALITY / 10))
    return np.rint(-10 * np.log10(error_probabilities))


def _references(called: Ragged, edits: Ragged, reverse: NDArray[np.bool_]) -> Ragged:
    """The plus strand under each hit. An exact hit needs none, and has an empty row."""
    edited = np.flatnonzero(edits.lengths)
    lengths = np.zeros(called.rows, np.int64)
    sequences = apply_edits(take_rows(called, edited), Ragged.from_lengths(edits.values, edits.lengths[edited]))
    lengths[edited] = sequences.lengths
    matched = Ragged.from_lengths(sequences.values, lengths)
    reverse_spans(matched.values, matched.offsets[:-1], matched.lengths * reverse)
    matched.values[reverse.repeat(matched.lengths)] ^= 3
    return matched


def _records(groups: dict[str, str], part: _Part) -> Records:
    hits, extras = part
    qualities, carried = extras.qualities, extras.carried
    called, edits = sequence_codes(hits["called"]), edit_records(hits["edits"])
    reverse = (hits["strand"] == "-").to_numpy()
    reads = hits["read_id"].to_numpy()
    probabilities = hits["probability"].to_numpy()
    cigars = cigars_of(edits, called.lengths, reverse)
    references = _references(called, edits, reverse)
    left_align(cigars, called, reverse, references)
    mismatches, distances = differences(called, reverse, cigars, references)
    verdicts = _texts(hits["verdict"])
    own_tags = take_rows(carried.tags, reads) if carried else None
    tags = (
        Tag("NH", hits["loci"].to_numpy()),
        Tag("NM", distances),
        Tag("MD", mismatches),
        Tag("XC", hits["count"].to_numpy()),
        Tag("XE", hits["e_value"].to_numpy()),
        Tag("XP", probabilities),
        Tag("RG", _texts(hits["library"].replace_strict(groups, return_dtype=pl.String))),
        Tag("XV", verdicts, verdicts.lengths > 0),
        *([umi_tag(_texts(hits["umi"]), own_tags)] if "umi" in hits.columns else ()),
    )
    alignments = Alignments(
        names=_texts(hits["read"]),
        bases=called,
        qualities=take_rows(qualities, reads).values if qualities else None,
        contigs=hits["number"].to_numpy(),
        positions=hits["start"].to_numpy() - 1,
        reverse=reverse,
        cigars=cigars,
        mapping_qualities=_mapping_qualities(probabilities),
        flags=SECONDARY * ~hits["primary"].to_numpy() | (carried.flags[reads] & KEPT_FLAGS if carried else 0),
        tags=tags,
        encoded_tags=own_tags,
    )
    return encode(alignments)


def _parts(hits: HitRows, numbers: pl.DataFrame) -> Iterator[_Part]:
    for batch in hits.run.batches:
        ranked = best_first(hits.counted_of(batch)).with_columns(
            pl.col(KEYS).cast(pl.String),
            pl.col("read_id").cast(pl.Int64) - batch,
            primary=pl.col("read_id").is_first_distinct(),
            loci=pl.len().over("read_id"),
        )
        rows = ranked.join(numbers.lazy(), KEYS, maintain_order="left").drop("matched", "changes", "cigar").collect()
        extras = hits.run.extras(batch)
        yield from ((part, extras) for part in rows.iter_slices(_PART))


def write_hits_bam(hits: HitRows, path: Path, workers: Workers) -> Job[list[str]]:
    """Returns notes for the user."""
    summary = hits.run.summary
    contigs = distinct_contigs(hits.run)
    named = contigs.select("name", "length")
    numbers = contigs.select(KEYS).with_columns(number=contig_numbers(contigs["length"].to_numpy()))
    samples = [hits.library] if hits.library else list(dict.fromkeys(each.name for each in summary.libraries))
    header = Header.for_output(named.iter_rows(), {each: each for each in samples})
    encoder = partial(_records, {each: legal_value(each) for each in samples})
    with closing(workers.map(encoder, _parts(hits, numbers))) as chunks:
        yield from write_sorted_bam(path, header, chunks, workers)
    return renaming_notes(named["name"].to_list(), samples)
