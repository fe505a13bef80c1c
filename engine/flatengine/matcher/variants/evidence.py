"""All that the reads say at one site: a run of the reference, or a variant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import encode
from flatengine.core.keyed_spool import in_key_order
from flatengine.genome.locus import Locus
from flatengine.matcher.search.hits import select
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.summary import Ploidy
from flatengine.matcher.variants.alleles import ALLELE
from flatengine.matcher.variants.calls import call
from flatengine.matcher.variants.candidates import concatenated, find_candidates, tally
from flatengine.matcher.variants.families import find_families
from flatengine.matcher.variants.genotypes import Priors, weigh_sites
from flatengine.matcher.variants.likelihoods import density, read_log_likelihoods
from flatengine.matcher.variants.model import VariantModel
from flatengine.matcher.variants.noise.model import NoiseModel
from flatengine.matcher.variants.observations import OBSERVATION, SPANNING, empty_counts, observe
from flatengine.matcher.variants.rows import spelt
from flatengine.matcher.variants.site_reads import SiteReads, fetch_site_reads
from flatengine.matcher.variants.sites import MAX_READS, OTHER_INDELS, make_sites, site_identities
from flatengine.reads.flows import FlowEvidence

_NEAR = 150  # bases within which other alleles may be in a site's backgrounds
_CURVE_LENGTHS, _CURVE_STEP = np.arange(-3, 4), 0.02
_CURVES = pl.Schema({"length": pl.Int64(), "strand": pl.String(), "signal": pl.Float64(), "density": pl.Float64()})


@dataclass(frozen=True)
class SiteEvidence:
    """Positions count from 1.

    Attributes:
        locus: The run, the substituted base or the repeat.
        run_base: The run's base on the plus strand; empty if the alleles are not the lengths of one run.
        evidence: What the reads have. Ultima's probabilities are shown as the signal that would give them.
        alleles: A row for each allele, the reference's first: `ref` and `alt` as in the table of variants, the run's
            `length` or null, the `probability` that the sample has it, from all the reads together, its `share` of
            the molecules if so, and the `plus_reads` and `minus_reads` that by themselves favour it.
        reads: A row for each read, up to a few thousand: `read_id`, `sample`, `read`, `count`, `strand`; the `flow`
            that read the run and its `signal` in bases, which are null if no single flow tells the alleles apart; and
            its `log_odds`, in nats, for the likeliest allele other than the reference's, against the reference's.
        curves: For a run, the model's `density` of each `signal`, for each `length` and `strand`. For base calls the
            signals are whole numbers, and the densities are probabilities.
        depth: The reads that span the site, of which `reads` may be a sample.
    """

    locus: Locus
    run_base: str
    evidence: FlowEvidence
    alleles: pl.DataFrame
    reads: pl.DataFrame
    curves: pl.DataFrame
    depth: int


def _curves(seen: NDArray[Any], length: int, noise: NoiseModel) -> pl.DataFrame:
    """Of a typical read of each strand, before the site's own offset."""
    lengths, is_call = (length + _CURVE_LENGTHS)[length + _CURVE_LENGTHS >= 0], noise.evidence is FlowEvidence.CALLS
    signals = np.arange(max(lengths[0] - 1, 0), lengths[-1] + 1.01, 1 if is_call else _CURVE_STEP)
    curves = [_CURVES.to_frame()]
    for strand in np.unique(seen["reverse"]):
        own = select(seen, seen["reverse"] == strand)
        centres, spreads, _ = np.median(noise.expected(own, np.tile(lengths, (len(own), 1))), axis=1)
        densities = density(signals, centres[:, None], spreads[:, None], is_call)  # type: ignore[arg-type]
        columns = lengths.repeat(len(signals)), ["+-"[strand]] * np.size(densities), np.tile(signals, len(lengths))
        curves.append(pl.DataFrame([*columns, np.ravel(densities)], _CURVES))
    return pl.concat(curves)


def _asked_site(reads: SiteReads, asked: NDArray[Any]) -> NDArray[Any]:
    """The candidates around some alleles of one site, with those among them."""
    tallies = in_key_order(concatenated(tally(batch) for batch in reads.batches))
    near = find_candidates([tallies] * bool(len(tallies)), reads.axis).alleles
    near = select(near, np.abs(near["key"] - asked["key"][0]) < _NEAR)
    asked["reads"] = 1e-3  # which makes them candidates, and leaves their shares as they were
    return concatenated([near, asked])


def _weighed_again(
    run: StoredMatch, reads: SiteReads, asked: NDArray[Any], sample: str | None, any_length: bool = False
) -> SiteEvidence:
    """The question is the first of the `asked` alleles, or else `any_length` of their run."""
    sites = make_sites(_asked_site(reads, asked), np.empty(0, ALLELE), reads.axis, first=asked)
    is_own = site_identities(sites.alleles[sites.sites["first_allele"]]) == site_identities(asked)[0]
    (number,) = np.flatnonzero(is_own)
    sites.sites["is_candidate"], sites.sites["kept"] = is_own, is_own * MAX_READS / max(reads.hits["count"].sum(), 1)
    site, sources = sites.sites[number], run.summary.sources
    is_run = bool(site["kind"] < OTHER_INDELS)
    observed = [observe(batch, sites) for batch in reads.batches]
    seen = np.concatenate([np.empty(0, OBSERVATION), *(each for each, _ in observed)], dtype=OBSERVATION)
    totals = empty_counts(1)
    for _, each in observed:
        totals.add(each.take([number]))
    counts = np.rint(totals.reads[0] * reads.scale)

    model, ploidies = VariantModel.of_run(run.folder, run.summary), run.summary.ploidies
    name = sample or (ploidies[0].library if len(ploidies) == 1 else "")
    ploidy = next((each.ploidy for each in ploidies if each.library == name), Ploidy.MIXED)
    probabilities, shares = np.zeros((2, site["alleles"]))
    if len(seen):
        weighed = weigh_sites(seen, sites, model.noise, model.clonality)
        calls = call(weighed, model.priors.get(name, Priors()), ploidy, False, totals._replace(reads=counts[None]))
        probabilities, shares = calls.probability[0, : site["alleles"]], calls.share[0, : site["alleles"]]

    rows = spelt(sites.alleles[site["first_allele"] :][: site["alleles"] - 1], reads.axis)
    reference = rows.head(1).with_columns(alt="ref", alt_length="ref_length")
    alleles = pl.concat([reference, rows]).select(
        "ref",
        "alt",
        length=pl.when(is_run).then("alt_length"),
        probability=probabilities,
        share=shares,
        plus_reads=counts[0, : site["alleles"]].astype(np.int64),
        minus_reads=counts[1, : site["alleles"]].astype(np.int64),
    )
    families = find_families(seen)
    seen, logs = families.seen, read_log_likelihoods(families, model.noise, site["alleles"])
    other = 1 + (probabilities[1:].argmax() if any_length else 0)
    # A neighbouring variant may lengthen the run, and a read may need several flows to tell the alleles apart.
    shift = seen["lengths"][:, 0].astype(int) - (rows["ref_length"][0] or 0)
    told_apart = seen["costs"][:, 1 : site["alleles"] if any_length else 2]
    has_signal = is_run & (seen["costs"][:, :1] == told_apart).any(axis=1)
    table = pl.DataFrame(
        {
            "read_id": seen["read_id"],
            "strand": pl.Series(["+", "-"]).gather(seen["reverse"]),
            "flow": seen["flow"].astype(np.int32) + 1,
            "signal": seen["signal"] - shift,
            "log_odds": logs[:, other] - logs[:, 0],
        }
    ).with_columns(pl.when(pl.Series(has_signal)).then(pl.col("flow", "signal")))
    names = reads.hits.select("read_id", "sample", "read", "count").unique("read_id")
    commonest = np.bincount(seen["source"], minlength=1).argmax()
    plain = select(seen, has_signal)
    return SiteEvidence(
        locus=Locus(rows["contig"][0], rows["start"][0], rows["end"][0]),
        run_base=rows["run_base"][0] if is_run else "",
        evidence=sources[commonest].run.evidence,
        alleles=alleles,
        reads=names.join(table, "read_id", maintain_order="right"),
        curves=_curves(plain, rows["ref_length"][0] or 0, model.noise[commonest]),
        depth=int(counts[:, SPANNING].sum()),
    )


def _allele(key: int, bases: NDArray[np.uint8], change: int, extent: int) -> NDArray[Any]:
    packed = sum((int(base) & 3) << 2 * index for index, base in enumerate(bases[::-1]))
    return np.array([(key, packed, change, extent, 0, 0)], ALLELE)


def run_evidence(run: StoredMatch, reference: str, contig: str, position: int, sample: str | None) -> SiteEvidence:
    """For the run of the reference that holds a position."""
    reads = fetch_site_reads(run, reference, contig, position, sample)
    key = reads.origin + position - 1
    around = reads.axis.bases(key + np.arange(-_NEAR, _NEAR + 1))
    base = around[_NEAR : _NEAR + 1]
    before, after = ((side == base).argmin() for side in (around[_NEAR::-1], around[_NEAR:]))
    length = max(before + after - 1, 1)
    # The loss of a lone base moves other flows, which would then decide. It is weighed only if reads suggest it.
    changes = (1, -1) if length > 1 else (1,)
    asked = [_allele(key - max(before - 1, 0), base, change, length) for change in changes]
    return _weighed_again(run, reads, concatenated(asked), sample, any_length=True)


def variant_evidence(
    run: StoredMatch, reference: str, contig: str, position: int, alleles: tuple[str, str], sample: str | None
) -> SiteEvidence:
    """For a row of the table of variants, whose `ref` and `alt` are `alleles`."""
    (ref, alt), reads = alleles, fetch_site_reads(run, reference, contig, position, sample)
    key, change, extent = reads.origin + position - 1, len(alt) - len(ref), 1
    bases = encode(max(alt, ref, key=len)[change != 0 :])
    if change:
        key += 1
        extent = int((reads.axis.bases(key + np.arange(2 * _NEAR)) == np.resize(bases, 2 * _NEAR)).argmin())
    return _weighed_again(run, reads, _allele(key, bases, change, extent), sample)
