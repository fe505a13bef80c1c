"""Learning the prior by abundance (`search/abundance.py`) from a run's census and from its known RNAs.

The method is absolute discounting (Ney, Essen and Kneser 1994). A read repeats a sequence of c reads in proportion to
c − d, and has a new one in proportion to d D, where D sequences are distinct. If n1 of them were read once and n2
twice, d = n1 / (n1 + 2 n2). A new sequence s with n loci among N positions has the probability

    P(s) = n π / N + (1 − π) P0(s)

where π is the on-target fraction and P0 the null model. So a read is worth u = 1 / (d D P(s) P(length)) to each locus.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, expand_ranges
from flatengine.core.bases import UNKNOWN
from flatengine.core.ragged import Ragged, row_ids
from flatengine.genome.index import Genome
from flatengine.matcher.calibration.census import MAX_SINGLES, Census
from flatengine.matcher.scoring.profile import markov_null
from flatengine.matcher.scoring.sequences import KeyTable, mixed, unpacked, words_of
from flatengine.matcher.search.abundance import PIECE_BASES, Abundance
from flatengine.matcher.search.hits import first_of_read, select
from flatengine.matcher.search.references import References
from flatengine.matcher.search.rna_index import RnaIndex, exact_loci, index_rnas

_LENGTH_PROBABILITY = 0.2  # of an abundant RNA's length, among new sequences. A guess: they have about five lengths.
_HELD_LOCI = 1 << 21  # at most, while sequences are looked up
_FLANK_BASES = 3  # by which an isomiR's ends may lie outside those of its RNA. A guess.
_ISOMIR_SHARE = 0.005  # of an RNA's lift, that each other piece of it has. A guess: some forty share a fifth.
# Reads of one class of known RNAs, such as tRNAs, for each read of a new sequence; and the 5' ends that a mature miRNA
# has, where any base may be that of another RNA's fragment. A guess.
_KNOWN_SHARE, _MATURE_STARTS = 0.1, 3
_MIN_LIFT = 20.0  # an RNA with less is not searched again, since it would admit little. A guess.
_MAX_BASES = 1 << 21  # of the RNAs that are searched again. A guess, which bounds the work.
# The RNAs that have so many reads for each of a new sequence, up to so many bases, have an index of their own. A guess.
_DOMINANT_SHARE, _MAX_DOMINANT_BASES = 2e-5, 1 << 13


class LearntAbundance(NamedTuple):
    abundance: Abundance
    indexes: tuple[RnaIndex, ...]
    abundant_sequences: int  # that occur in the references and have _MIN_LIFT
    known_rnas: int


def _first_loci(references: References, sequences: NDArray[Any], max_loci: int) -> Iterator[pl.DataFrame]:
    """A `row` for each sequence that occurs, with its number of `loci`, and the first of them unless they are too many.

    A known RNA repeats a locus of the genome, so the loci are counted in the reference that has most.
    """
    step = _HELD_LOCI // max_loci
    for start in range(0, max(len(sequences), 1), step):
        hits, _, flags = exact_loci(references.genomes, sequences[start : start + step], max_loci)
        counts = np.zeros((len(flags), len(references.genomes)), np.int64)
        np.add.at(counts, (hits["read"], hits["reference"]), 1)
        firsts = select(hits, first_of_read(hits))
        firsts = select(firsts, flags[firsts["read"]] == 0)
        places = {
            name: firsts[name].astype(np.int64) for name in ("read", "reference", "position", "length", "reverse")
        }
        rows = pl.DataFrame({"read": np.arange(len(flags)), "loci": np.where(flags, max_loci + 1, counts.max(1))})
        rows = rows.filter(pl.col("loci") > 0).join(pl.DataFrame(places), "read", "left", maintain_order="left")
        yield rows.with_columns(row=pl.col("read") + start).drop("read")


def _null_probabilities(genome: Genome, sequences: Ragged) -> FloatArray:
    previous = np.roll(sequences.values, 1)
    previous[sequences.offsets[:-1]] = UNKNOWN
    logs = np.log(markov_null(genome).probabilities[previous, sequences.values, 1])
    return np.exp(np.bincount(row_ids(sequences.offsets), logs, sequences.rows))


def _known_rnas(references: References, search_space: int) -> pl.DataFrame:
    """With the lift of their pieces: each class has its share of the prior, spread evenly over its 5' ends."""
    starts = pl.when("mature").then(_MATURE_STARTS).otherwise("length").sum().over("feature", "mature")
    rnas = references.known_rnas().with_columns(lift=_KNOWN_SHARE * search_space / starts)
    return rnas.with_columns(piece_lift="lift", flank=_FLANK_BASES * pl.col("mature")).filter(pl.col("lift") >= 1)


def _with_flanks(genome: Genome, rnas: pl.DataFrame) -> pl.DataFrame:
    """`start` and `end`, half-open, within the stretch free of N that each begins in."""
    index = genome.index
    stretches = (index.stretch_starts.searchsorted(rnas["position"].to_numpy(), "right") - 1).clip(0)
    low, high = (pl.lit(pl.Series(edges[stretches])) for edges in (index.stretch_starts, index.stretch_ends))
    position, flank = pl.col("position"), pl.col("flank")
    start, end = pl.max_horizontal(position - flank, low), pl.min_horizontal(position + pl.col("length") + flank, high)
    return rnas.with_columns(start=start, end=end).filter(pl.col("end") - pl.col("start") >= PIECE_BASES)


def _merged(rnas: pl.DataFrame) -> pl.DataFrame:
    """Those that overlap on one strand, as isomiRs do, as one."""
    begins = (pl.col("start") >= pl.col("end").cum_max().shift(fill_value=0)).cum_sum().over("reverse")
    groups = rnas.sort("reverse", "start").group_by("reverse", begins.alias("group"), maintain_order=True)
    return groups.agg(pl.min("start"), pl.max("end", "lift"))


def _codes(genome: Genome, rnas: pl.DataFrame) -> Ragged:
    """Each one's own strand."""
    starts, ends, is_reverse = (rnas[name].to_numpy() for name in ("start", "end", "reverse"))
    steps, backwards = expand_ranges(0, ends - starts), is_reverse.repeat(ends - starts) > 0
    positions = np.where(is_reverse, ends - 1, starts).repeat(ends - starts) + np.where(backwards, -steps, steps)
    codes = genome.codes_at(positions)
    return Ragged.from_lengths(np.where(backwards, 3 - codes, codes), ends - starts)


def _piece_table(rnas: Ragged, lifts: FloatArray) -> KeyTable:
    starts, words = words_of(rnas, PIECE_BASES)
    pieces = pl.DataFrame({"key": mixed(words), "lift": lifts[rnas.offsets.searchsorted(starts, "right") - 1]})
    pieces = pieces.filter(pl.col("lift") >= 1).group_by("key").max()
    return KeyTable.of(pieces["key"].to_numpy(), pieces["lift"].to_numpy())


def _indexes(rnas: Ragged, lifts: FloatArray, search_space: int) -> Iterator[RnaIndex]:
    rows = pl.DataFrame({"bases": rnas.as_bytes(), "lift": lifts, "length": rnas.lengths}).with_row_index("row")
    rows = rows.filter(pl.col("lift") >= _MIN_LIFT).sort(-pl.col("lift") / pl.col("length"), "bases")
    rows = rows.unique("bases", keep="first", maintain_order=True)
    bases, shares = pl.col("length").cum_sum(), pl.col("lift") * _LENGTH_PROBABILITY / search_space
    rows = rows.with_columns(dominant=(shares >= _DOMINANT_SHARE) & (bases <= _MAX_DOMINANT_BASES))
    for (is_dominant,), group in rows.filter(bases <= _MAX_BASES).group_by("dominant", maintain_order=True):
        own = group["row"].to_numpy().astype(np.int64)
        # A sequence may have its lift as a piece too.
        yield index_rnas(rnas.take(own), float(np.log1p(2 * lifts[own].max())), bool(is_dominant))


def learn_abundance(
    census: Census, references: References, search_space: int, on_target_fraction: float, max_loci: int
) -> LearntAbundance:
    commonest = census.commonest
    # Sequences of equal counts are looked up all or none.
    commonest = select(commonest, commonest["reads"] > commonest["reads"][MAX_SINGLES:].max(initial=0))
    discount = (census.singles + 1) / (census.singles + 2 * census.doubles + 1)
    loci = pl.concat(_first_loci(references, commonest["sequence"].copy(), max_loci))
    found = select(commonest, loci["row"].to_numpy())
    sequences = unpacked(found["sequence"])
    native = loci["loci"].to_numpy() * on_target_fraction / search_space
    foreign = (1 - on_target_fraction) * _null_probabilities(references.genomes[0], sequences)
    lifts_per_read = 1 / (discount * census.distinct * (native + foreign) * _LENGTH_PROBABILITY)

    lifts = pl.Series(lifts_per_read * (found["reads"] - discount))
    of_pieces = pl.Series(_ISOMIR_SHARE * lifts_per_read * (found["reads"] - 1))  # a lone read is no piece of itself
    loci = loci.with_columns(lift=lifts, piece_lift=of_pieces, flank=_FLANK_BASES)
    abundant = loci.with_row_index("number").filter(pl.col("lift") >= _MIN_LIFT)
    known = _known_rnas(references, search_space)
    rnas = pl.concat([abundant, known], how="diagonal_relaxed").sort("lift", descending=True, maintain_order=True)
    rnas = rnas.filter(pl.col("length").fill_null(0).cum_sum() <= 2 * _MAX_BASES)

    # A repetitive sequence is searched too, lest its miscalled reads be matched to some other locus.
    repeats = rnas.filter(pl.col("position").is_null())
    repeat_codes = sequences.take(repeats["number"].to_numpy().astype(np.int64))
    pieces, piece_lifts = [repeat_codes], [repeats["piece_lift"]]
    searched, searched_lifts = [repeat_codes], [repeats["lift"]]
    for number, genome in enumerate(references.genomes):
        own = _with_flanks(genome, rnas.filter(reference=number))
        merged = _merged(own.filter(pl.col("lift") >= _MIN_LIFT))
        own = own.filter(pl.col("piece_lift") >= 1)
        pieces.append(_codes(genome, own))
        piece_lifts.append(own["piece_lift"])
        searched.append(_codes(genome, merged))
        searched_lifts.append(merged["lift"])
    abundance = Abundance(
        reads=KeyTable.of(census.commonest["key"], census.commonest["reads"]),
        lifts_per_read=KeyTable.of(found["key"], lifts_per_read),
        foreign_odds=KeyTable.of(found["key"], foreign / native),
        pieces=_piece_table(Ragged.join(pieces), pl.concat(piece_lifts).to_numpy()),
        discount=discount,
    )
    indexes = tuple(_indexes(Ragged.join(searched), pl.concat(searched_lifts).to_numpy(), search_space))
    return LearntAbundance(abundance, indexes, len(abundant), len(known))
