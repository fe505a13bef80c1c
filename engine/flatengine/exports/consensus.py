"""Each sample's own sequence as FASTA: the reference with the variants that stand, and N where too few reads tell."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from flatengine.annotation.intervals import with_clusters
from flatengine.core.arrays import ByteArray, expand_ranges
from flatengine.core.bases import LETTERS
from flatengine.core.files import open_output
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.ragged import Ragged
from flatengine.core.words import counted
from flatengine.exports.contig_names import KEYS, distinct_contigs
from flatengine.exports.depths import WINDOW, whole_depths
from flatengine.genome.index import Genome
from flatengine.genome.locus import Locus
from flatengine.matcher.summary import Ploidy
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.matching.variant_rows import LEAST_DEPTHS
from flatengine.runs.references import genome_of
from flatengine.verdicts import Verdict

_LINE = 60  # bases
_N = ord("N")
_IUPAC = {"AG": "R", "CT": "Y", "CG": "S", "AT": "W", "GT": "K", "AC": "M"}
_called, _copies, _position = pl.col("called"), pl.col("copies"), pl.col("position")
_is_substitution = pl.col("kind") == "substitution"


def _best_first(variants: pl.DataFrame) -> pl.DataFrame:
    is_accepted = pl.col("verdict").eq_missing(Verdict.ACCEPTED.value)
    return variants.sort(is_accepted, "share", "probability", descending=True, maintain_order=True)


def _substitutions(variants: pl.DataFrame, ploidy: Ploidy) -> pl.DataFrame:
    """The `letter` at each `position`. Where most reads have a base that is too doubtful to call, it is N."""
    rows = _best_first(variants.filter(_is_substitution))
    alt = pl.col("alt")
    sites = rows.filter(_called, _copies.is_not_null()).group_by("position").agg(pl.first("ref", "copies"), alt.head(2))
    letter = alt.list.first()
    if ploidy is Ploidy.DIPLOID:
        other = pl.coalesce(alt.list.get(1, null_on_oob=True), pl.when(_copies == 1).then("ref"), letter)
        letter = pl.concat_list(letter, other).list.unique().list.sort().list.join("").replace(_IUPAC).str.tail(1)
    doubts = rows.filter(~_called, 2 * pl.col("reads") > pl.col("depth")).select("position", letter=pl.lit("N"))
    return pl.concat([sites.select("position", letter=letter), doubts]).unique("position", keep="first")


def _indels(variants: pl.DataFrame, ploidy: Ploidy) -> pl.DataFrame:
    """`deleted` bases, or `inserted` ones, that come `after` a position. Of those that overlap the best one stands.

    One sequence cannot show a heterozygous indel, so it has the reference there, unless neither copy has.
    """
    rows = _best_first(variants.filter(~_is_substitution, _called, _copies.is_not_null())).with_row_index("rank")
    if ploidy is Ploidy.DIPLOID:
        rows = rows.filter(_copies.sum().over("position") >= 2)
    ref, alt, after, deleted = pl.col("ref"), pl.col("alt"), pl.col("after"), pl.col("deleted")
    follows = ref.str.head(1) == alt.str.head(1)  # else it is at a contig's start, and VCF gives the base after it
    rows = rows.select(
        "rank",
        "contig",
        after=_position - (~follows).cast(pl.Int64),
        deleted=ref.str.len_bytes().cast(pl.Int64) - 1,
        inserted=pl.when(follows).then(alt.str.slice(1)).otherwise(alt.str.head(-1)),
    )
    # On an axis of half bases, which has room for insertions.
    spans = rows.with_columns(start=2 * after + 1, end=2 * after + pl.max_horizontal(1, 2 * deleted))
    return with_clusters(spans, ["contig"], gap=-1).filter(pl.col("rank") == pl.min("rank").over("cluster"))


def _edited(letters: ByteArray, before: int, substitutions: pl.DataFrame, indels: pl.DataFrame) -> ByteArray:
    """A window, which follows so many bases of its contig."""
    end, after = before + len(letters), pl.col("after")
    own = substitutions.filter(_position.is_between(before + 1, end))
    letters[own["position"].to_numpy() - 1 - before] = Ragged.from_strings(own["letter"]).values
    own = indels.filter(after <= end, after + pl.col("deleted") >= before)
    lost = expand_ranges(own["after"].to_numpy() - before, own["deleted"].to_numpy())
    letters[lost[(lost >= 0) & (lost < len(letters))]] = 0
    own = own.filter(after >= before + bool(before))
    gained = Ragged.from_strings(own["inserted"])
    letters = np.insert(letters, (own["after"].to_numpy() - before).repeat(gained.lengths), gained.values)
    return letters[letters > 0]


def _windows(
    run: MatchRun, genome: Genome, sample: str, ploidy: Ploidy, place: tuple[str, str], variants: pl.DataFrame
) -> Iterator[ByteArray]:
    reference, contig = place
    substitutions, indels = _substitutions(variants, ploidy), _indels(variants, ploidy)
    number = genome.numbers[contig]
    for before in range(0, length := int(genome.lengths[number]), WINDOW):
        end = min(before + WINDOW, length)
        known = np.flatnonzero(
            whole_depths(run, sample, reference, Locus(contig, before + 1, end)) >= LEAST_DEPTHS[ploidy]
        )
        letters = np.full(end - before, _N, np.uint8)
        letters[known] = LETTERS[genome.codes_at(genome.starts[number] + before + known)]
        yield _edited(letters, before, substitutions, indels)


def _write_record(file: BinaryIO, heading: str, windows: Iterator[ByteArray]) -> Job[tuple[int, int]]:
    """Returns its length, and how many of its bases are N."""
    file.write(f">{heading}\n".encode())
    length = unknown = 0
    for letters in windows:
        yield Progress("Writing the consensus")
        line_ends = np.arange(_LINE - length % _LINE, len(letters) + 1, _LINE)
        file.write(np.insert(letters, line_ends, ord("\n")).tobytes())
        length, unknown = length + len(letters), unknown + int((letters == _N).sum())
    file.write(b"\n" * bool(length % _LINE))
    return length, unknown


def write_consensus(run: MatchRun, path: Path, workers: Workers, sample: str | None = None) -> Job[list[str]]:
    """A record for each sample and each contig on which it has reads. Returns notes for the user."""
    contigs, genomes = distinct_contigs(run.stored), dict[str, Genome]()
    files = dict.fromkeys((run.settings.genome, *run.reference_files))
    paths = dict(zip(contigs["reference"].unique(maintain_order=True), files, strict=True))
    ploidies = {each.library: each.ploidy for each in run.summary.ploidies if sample in (None, each.library)}
    totals = []
    with open_output(path) as file:
        for name, ploidy in ploidies.items():
            variants = run.variants(name, include_uncalled=True)
            by_contig, word = variants.partition_by(KEYS, as_dict=True), "_".join(name.split())
            covered = contigs.join(run.coverage(name).filter(pl.col("reads") > 0), KEYS, "semi", maintain_order="left")
            for reference, contig, contig_name in covered.select(*KEYS, "name").iter_rows():
                if reference not in genomes:
                    genomes[reference] = yield from genome_of(run, workers, paths[reference])
                own = by_contig.get((reference, contig), variants.clear())
                windows = _windows(run, genomes[reference], name, ploidy, (reference, contig), own)
                heading = f"{word}|{contig_name}" if len(ploidies) > 1 else f"{contig_name} sample={word}"
                totals.append((yield from _write_record(file, heading, windows)))
    if not totals:
        return ["The consensus is empty, as no read matched."]
    length, unknown = map(sum, zip(*totals, strict=True))
    least = " or ".join(map(str, sorted({LEAST_DEPTHS[ploidy] for ploidy in ploidies.values()})))
    return [
        f"The consensus has {counted(length, 'base')} in {counted(len(totals), 'sequence')}; {unknown:,} "
        f"({unknown / max(length, 1):.1%}) are N, for want of {least} reads that agree."
    ]
