"""Multi-mapping reads, shared among their loci by expectation maximisation (EM) of the loci's abundances."""

import numpy as np
import polars as pl

from flatengine.annotation.intervals import with_clusters
from flatengine.annotation.labels.features import FEATURES, LABELS, MIRNA_ODDS
from flatengine.counts.em import EquivalenceClasses, abundances_of, candidate_posteriors, expected_counts
from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.smallrna.collapsing import UmiFile, collapsed
from flatengine.smallrna.molecules import with_molecules

# Bases: hits at most so far apart are of one locus. A guess: it spans the loop between a hairpin's arms.
LOCUS_GAP = 100
# Bases: the minimum effective length of a locus. Otherwise a lone hit would look dense, and a hairpin with reads of
# both arms would lose an abundant miRNA to a relative with none of its own. A guess: about a large hairpin.
_MIN_LOCUS_LENGTH = 300
# Of a read's largest share. Fainter ones would join true loci, and found others where nothing is expressed. A guess.
_MIN_RELATIVE_SHARE = 0.01
# A hit so many times less probable than its read's best has lost a tie to a miRNA. A guess: between the 100 times by
# which the search lets a hit be behind, and MIRNA_ODDS.
_LOST_TO_MIRNA = MIRNA_ODDS / 3
_MIN_PROBABILITY = 1e-30  # keeps its logarithm finite

SEQUENCE = pl.coalesce("chosen_call", "corrected").alias("sequence")
_POSITION = ("reference", "contig", "start", "end", "strand")
_WHAT = ("library", "sequence", "tail", "exact")


def _normalised(hits: pl.LazyFrame) -> pl.LazyFrame:
    """The columns that counting needs, whether or not the run had an annotation, UMIs or a review."""
    absent = {"feature": pl.lit("none"), "sense": pl.lit(None, pl.Boolean)}
    absent |= dict.fromkeys(("gene", "gene_name", "chosen_call", "umi"), pl.lit(None, pl.String))
    hits = hits.with_columns(**{name: value for name, value in absent.items() if name not in hits.collect_schema()})
    return hits.select(
        "read_id",
        "exact",
        "sense",
        "matched",
        "tail",
        "umi",
        pl.col("library", "reference", "contig", "strand", "gene", "gene_name").cast(pl.String),
        pl.col("start", "end", "count").cast(pl.Int64),
        pl.col("feature").cast(pl.String).cast(FEATURES),
        pl.col("probability").cast(pl.Float32).clip(_MIN_PROBABILITY),
        SEQUENCE,
    )


def _without_copies(hits: pl.DataFrame, genome_reference: str) -> pl.DataFrame:
    """Known RNAs and transcripts are copies of loci. Of a read's equal matches, those on one reference stay.

    That is the genome, else the reference of the shortest sequences: mature miRNAs rather than their hairpins.
    Matching leaves few such hits, but runs of version 0.1.0 have them all.
    """
    # A reference's sequences are measured by how far into them its hits reach.
    genomic = pl.col("reference") == genome_reference
    reach = pl.when(genomic).then(0).when(pl.col("feature") != "none").then(pl.max("end").over("reference"))
    hits = hits.with_columns(reach=reach)
    copy = pl.col("reach") > pl.min("reach").over("read_id", "matched", "tail")
    return hits.filter(~copy.fill_null(False)).drop("reach", "matched")


def with_loci(hits: pl.DataFrame) -> pl.DataFrame:
    """The hits in order of position, with their locus's number as `cluster`."""
    return with_clusters(hits, ("reference", "contig"), LOCUS_GAP)


def _with_shares(hits: pl.DataFrame) -> pl.DataFrame:
    """With each hit's `share` of its read, and whether it is the read's only one (`unique`).

    The share is the posterior of the hit, which is proportional to its probability times its locus's reads per base.
    EM estimates those abundances, from the unique reads and the shares together.
    """
    hits = with_loci(hits).sort("read_id", "cluster", "start", "end", "strand")
    spans = hits.group_by("cluster").agg(span=pl.max("end") - pl.min("start")).sort("cluster")["span"]
    sizes = np.maximum(spans.to_numpy().astype(np.float64), _MIN_LOCUS_LENGTH)
    reads = hits.group_by("read_id", maintain_order=True).agg(pl.first("count", "cluster"), pl.len())
    single, multiple = reads.filter(pl.col("len") == 1), reads.filter(pl.col("len") > 1)
    unique_reads = np.bincount(single["cluster"], single["count"], len(sizes)).astype(np.float64)
    shared = hits["read_id"].is_duplicated().to_numpy()
    classes = EquivalenceClasses(
        offsets=np.append(0, multiple["len"].cast(pl.Int64).cum_sum()).astype(np.int64),
        groups=hits["cluster"].to_numpy()[shared],
        likelihoods=hits["probability"].to_numpy()[shared],
        reads=multiple["count"].to_numpy(),
    )
    share = np.ones(len(hits))
    share[shared] = candidate_posteriors(classes, abundances_of(expected_counts(classes, unique_reads, sizes), sizes))
    return hits.with_columns(share=share, unique=~shared)


def shared_hits(hits: pl.LazyFrame, genome_reference: str) -> tuple[pl.DataFrame, dict[str, MoleculeTotals]]:
    """The distinct hits, each with the fractional number of `reads` that it gets. All libraries are pooled for the EM.

    If some libraries have UMIs, the hits have `molecules` too, and those libraries' totals are given.
    """
    with UmiFile() as umis:
        distinct = _without_copies(collapsed(_normalised(hits), (*_WHAT, *_POSITION), umis), genome_reference)
        # No abundance nearby wins back a read that a miRNA has taken.
        distinct = distinct.filter(pl.col("probability") * _LOST_TO_MIRNA > pl.max("probability").over("read_id"))
        distinct, totals = with_molecules(distinct, umis) if umis else (distinct, {})
    distinct = _with_shares(distinct).filter(pl.col("share") >= _MIN_RELATIVE_SHARE * pl.max("share").over("read_id"))
    reads = pl.col("count").alias("reads")
    amounts = [reads, pl.col("molecules")] if totals else [reads]
    parts = (amount * pl.col("share") / pl.sum("share").over("read_id") for amount in amounts)
    return distinct.select(*_WHAT, *_POSITION, *LABELS, "unique", *parts), totals
