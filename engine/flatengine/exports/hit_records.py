"""Hits as a sorted, indexed BAM file."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.bam.cigars import parse_cigars
from flatengine.bam.differences import differences
from flatengine.bam.encode import Alignments, Tag, encode, umi_tag
from flatengine.bam.format import SECONDARY
from flatengine.bam.header import Header, contig_numbers
from flatengine.bam.names import legal_value, renaming_notes
from flatengine.bam.records import Records, reverse_spans
from flatengine.bam.writer import write_sorted_bam
from flatengine.core.bases import CODES
from flatengine.core.jobs import Job, Workers
from flatengine.core.ragged import Ragged
from flatengine.core.spans import take_rows
from flatengine.reads.carried import KEPT_FLAGS, Carried
from flatengine.runs.matching.hit_rows import HitRows, best_first

_MAX_MAPPING_QUALITY = 60
_PART = 25_000  # hits that are encoded at once
_KEYS = ("reference", "contig")

_Part = tuple[pl.DataFrame, Ragged | None, Carried | None]  # hits, and the qualities and tags of their batch's reads


def _texts(column: pl.Series) -> Ragged:
    return Ragged.from_strings(column.cast(pl.String).fill_null(""))


def _codes(column: pl.Series) -> Ragged:
    letters = _texts(column)
    return Ragged(CODES[letters.values], letters.offsets)


def _references(hits: pl.DataFrame, reverse: np.ndarray) -> Ragged:
    """The forward strand under each hit that is not exact."""
    matched = _codes(hits.select(pl.when(~pl.col("exact")).then("matched")).to_series())
    reverse_spans(matched.values, matched.offsets[:-1], matched.lengths * reverse)
    matched.values[reverse.repeat(matched.lengths)] ^= 3
    return matched


def _records(groups: dict[str, str], part: _Part) -> Records:
    hits, qualities, carried = part
    called, reverse, reads = _codes(hits["called"]), (hits["strand"] == "-").to_numpy(), hits["read_id"].to_numpy()
    cigars, probabilities = parse_cigars(hits["cigar"], reverse), hits["probability"].to_numpy()
    error_probabilities = np.maximum(1 - probabilities.astype(float), 10 ** (-_MAX_MAPPING_QUALITY / 10))
    mismatches, distances = differences(called, reverse, cigars, _references(hits, reverse))
    verdicts, own_tags = _texts(hits["verdict"]), take_rows(carried.tags, reads) if carried else None
    tags = (
        Tag("NH", hits["places"].to_numpy()),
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
        mapping_qualities=np.rint(-10 * np.log10(error_probabilities)),
        flags=SECONDARY * ~hits["primary"].to_numpy() | (carried.flags[reads] & KEPT_FLAGS if carried else 0),
        tags=tags,
        encoded_tags=own_tags,
    )
    return encode(alignments)


def _parts(hits: HitRows, numbers: pl.DataFrame) -> Iterator[_Part]:
    for batch in hits.run.batches:
        ranked = best_first(hits.counted_of(batch)).with_columns(
            pl.col(_KEYS).cast(pl.String),
            pl.col("read_id").cast(pl.Int64) - batch,
            primary=pl.col("read_id").is_first_distinct(),
            places=pl.len().over("read_id"),
        )
        rows, extras = ranked.join(numbers.lazy(), _KEYS, maintain_order="left").collect(), hits.run.extras(batch)
        yield from ((part, *extras) for part in rows.iter_slices(_PART))


def write_hits_bam(hits: HitRows, path: Path, workers: Workers) -> Job[list[str]]:
    """Where a contig's name recurs in a further reference, that reference's name is put before it. Returns notes."""
    summary, contigs = hits.run.summary, hits.run.contigs().with_columns(pl.col(_KEYS).cast(pl.String))
    name = pl.when(pl.col("contig").is_first_distinct()).then("contig").otherwise(pl.concat_str(_KEYS, separator="_"))
    named = contigs.select(name, "length")
    numbers = contigs.select(_KEYS).with_columns(number=contig_numbers(contigs["length"].to_numpy()))
    samples = [hits.library] if hits.library else list(dict.fromkeys(each.name for each in summary.libraries))
    header = Header.for_output(named.iter_rows(), {each: each for each in samples})
    encoder = partial(_records, {each: legal_value(each) for each in samples})
    with closing(workers.map(encoder, _parts(hits, numbers))) as chunks:
        yield from write_sorted_bam(path, header, chunks, workers)
    return renaming_notes(named["contig"].to_list(), samples)
