"""A sample's own SNPs and indels, learnt from the survey so that the second search does not take them for errors.

It is beyond Lou et al. 2011, and is no variant caller: it says only how likely a further read is to show an allele.
Let k witnesses show an allele, among n that cover it. A witness is a distinct fragment; n is the depth in reads, scaled
as the allele's reads are to k. With θ the rate of such alleles per base, and e that of such errors,

    odds of a variant = θ (½ [k = n] + ½ B(k + 1, n - k + 1)) / (e^k (1 - e)^(n - k))

The first term is for a homozygous site. In the second, B is the beta function: at any other site, the allele's share
of the RNA is uniform, since the two haplotypes are not expressed alike, and edited bases count too. θ and e are fitted
to the sample's deep sites, where variants and errors are plain, for SNPs and for indels. So one witness is enough in a
wild strain, and not in the reference strain. A read shows the allele with probability

    f = P(variant) × (k + 1) / (n + 2)

and the allele costs -ln(f / (1 - f)) nats against the reference's, but never less than 0.

An allele beside an intron is *contested* if its reads would also fit an intron with an unusual motif, without it. All
of them show that alike, so their number is no evidence. It is kept only in a sample with many variants of its kind.
Any allele beside an intron is *refuted* if none of the unspliced reads there shows it, and that is improbable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.placer.evidence.columns import Pileup
from flatengine.placer.evidence.records import VARIANT, Records
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.models.pileup import (
    BASES_BITS,
    CONTESTED,
    KEY_SHIFT,
    MAX_INSERTION,
    NEAR_INTRON,
    POSITION_SHIFT,
    SETTING_BITS,
    SHIFT_BITS,
    WITHIN_BLOCK,
)
from flatengine.placer.search.splicing import Sites, indexed
from flatengine.placer.summary import VariantSummary

_HOMOZYGOUS_SHARE = 0.5  # of variants. A guess, between an inbred strain and a person.
_DEEP = 8  # reads; at a site with so many, a variant is plain. A guess.
_PLAIN_WITNESSES, _PLAIN_SHARE = 2, 0.2  # it has so many witnesses, and this share of the reads. A guess.
# By kind: SNPs, then indels. Both rates start from one event in so many bases. A guess, near a person's.
_PSEUDO_BASES = np.array([1e3, 1e4])
_ALLELES = 3  # the events of a kind fall on so many alleles at a site. A guess for indels.
# By kind, the θ from which a contested allele is likelier than an unusual intron. A guess, from two such introns in a
# thousand, of which a quarter could pass for a SNP or an indel.
_MIN_CONTESTED_RATES = np.array([5e-4, 2e-4])
_REFUTING_PROBABILITY = 0.05  # A guess.
_FLANK = 64  # bases beyond a range that bear on its alleles
_MIN_SHARE = 0.02  # an allele that fewer of the reads are expected to show is forgotten. A guess.
_SURE_PROBABILITY = 0.9  # of a variant that the summary counts
_BLOCKS_AT_ONCE = 2_000_000  # the genome is taken in ranges of about so many blocks, which bounds memory
_SAMPLED_BLOCKS = 500  # one in so many is looked at to choose those ranges


@dataclass(frozen=True)
class SampleVariants:
    alleles: Records  # of type VARIANT, on the forward strand
    summary: VariantSummary

    def sites(self, genome_end: int) -> Sites:
        """The table for the search, which has each allele on both strands."""
        mirrored, shifts = self.alleles.copy(), self.alleles["shift"]
        mirrored["position"] = -self.alleles["position"] - np.where(shifts == 0, 1, np.maximum(shifts, 0))
        sizes, bases = np.where(shifts == 0, 1, np.maximum(-shifts, 0)), np.zeros(len(shifts), np.uint16)
        for number in range(MAX_INSERTION):
            bases = np.where(number < sizes, bases << 2 | ~self.alleles["bases"] >> 2 * number & 3, bases)
        mirrored["bases"] = bases
        entries = np.append(mirrored[::-1], self.alleles)
        return indexed(entries.take(entries["position"].argsort(kind="stable")), genome_end)


class _Counts(NamedTuple):
    """By allele."""

    keys: IntArray
    witnesses: NDArray[np.uint8]
    shares: NDArray[np.float32]  # of the reads that cover it
    contested: NDArray[np.bool_]  # in most of its reads


class _Totals(NamedTuple):
    """Over the deep sites."""

    sites: int
    bases: int  # of reads
    variants: IntArray  # this and the next by kind
    errors: IntArray  # sightings of other alleles


def _shifts(keys: IntArray) -> IntArray:
    return (keys >> BASES_BITS & (1 << SHIFT_BITS) - 1) - MAX_INSERTION


def _ranges(store: Store, chunks: Sequence[Chunk]) -> Iterator[tuple[Pileup, range]]:
    """The chunks' pileups together, for one range of the genome after another. Each reaches a little beyond it."""
    sampled = [store.load(chunk, Pileup, mapped=True).starts[::_SAMPLED_BLOCKS].copy() for chunk in chunks]
    step = max(_BLOCKS_AT_ONCE // _SAMPLED_BLOCKS, 1)
    bounds = np.unique(np.sort(np.concatenate(sampled))[step::step]).tolist()
    for low, high in pairwise([0, *bounds, (1 << 63 - POSITION_SHIFT) - 2 * _FLANK]):
        parts = [_within(store.load(chunk, Pileup, mapped=True), low - _FLANK, high + _FLANK) for chunk in chunks]
        yield Pileup(*(np.sort(np.concatenate(column)) for column in zip(*parts, strict=True))), range(low, high)


def _within(pileup: Pileup, low: int, high: int) -> Pileup:
    first, last = pileup.sightings.searchsorted([low << POSITION_SHIFT, high << POSITION_SHIFT])
    # Of sorted starts and ends, the n-th of each make a block. That is not a read's, but the depths are the same.
    blocks = slice(pileup.ends.searchsorted(low), pileup.starts.searchsorted(high))
    return Pileup(
        pileup.sightings[first:last].copy(),
        np.maximum(pileup.starts[blocks], low),
        np.minimum(pileup.ends[blocks], high),
    )


def _depths(pileup: Pileup, positions: IntArray) -> IntArray:
    return pileup.starts.searchsorted(positions, "right") - pileup.ends.searchsorted(positions, "right")


def _deep_coverage(pileup: Pileup, within: range) -> tuple[int, int]:
    """The deep sites of a range, and the reads' bases on them."""
    edges = np.append(pileup.starts, pileup.ends)
    order = edges.argsort(kind="stable")
    depths = np.where(order < len(pileup.starts), 1, -1).cumsum()[:-1]
    sites = np.diff(np.clip(edges[order], within.start, within.stop)) * (depths >= _DEEP)
    return int(sites.sum()), int(sites @ depths)


def _are_refuted(
    pileup: Pileup, keys: IntArray, reads: IntArray, witnesses: IntArray, depths: IntArray
) -> NDArray[np.bool_]:
    """For alleles beside an intron. If f of the spliced witnesses show one, none of u unspliced does with probability
    (1 - f)^u. Those are counted a little way off, on the side with fewer reads, which is the intron's."""
    positions, shifts = keys >> SHIFT_BITS + BASES_BITS, _shifts(keys)
    sides = positions - NEAR_INTRON - 1, positions + np.maximum(shifts, 0) + NEAR_INTRON
    unspliced = np.minimum(*(_depths(pileup, side) for side in sides))
    scale = witnesses / reads
    shares = (witnesses + 1) / (np.maximum(depths - unspliced, reads) * scale + 2)
    # With no intron in its way, an indel may be put some bases off.
    plain = pileup.sightings[pileup.sightings & (1 << SETTING_BITS) - 1 == WITHIN_BLOCK] >> KEY_SHIFT
    shown = np.sort(_shifts(plain) << 40 | plain >> SHIFT_BITS + BASES_BITS)
    own, slack = shifts << 40 | positions, NEAR_INTRON * (shifts != 0)
    is_unshown = shown.searchsorted(own - slack) == shown.searchsorted(own + slack, "right")
    return is_unshown & ((1 - shares) ** (unspliced * scale) < _REFUTING_PROBABILITY)


def _count(pileup: Pileup, within: range) -> tuple[_Counts, _Totals]:
    """The alleles of a range that could be variants, and its totals."""
    sighted = pileup.sightings >> KEY_SHIFT
    firsts = np.flatnonzero(np.diff(sighted, prepend=-1))
    keys, reads = sighted[firsts], np.diff(firsts, append=len(sighted))
    witnesses = np.add.reduceat(np.diff(pileup.sightings >> SETTING_BITS, prepend=-1) > 0, firsts, dtype=np.int64)
    settings = pileup.sightings & (1 << SETTING_BITS) - 1
    contested = 2 * np.add.reduceat(settings == CONTESTED, firsts, dtype=np.int64) > reads
    positions, shifts = keys >> SHIFT_BITS + BASES_BITS, _shifts(keys)
    depths = np.maximum(_depths(pileup, positions), reads)
    depths[shifts < 0] = np.maximum(depths[shifts < 0], _depths(pileup, positions[shifts < 0] - 1))
    is_within = (within.start <= positions) & (positions < within.stop)
    shares, is_deep, is_indel = reads / depths, is_within & (depths >= _DEEP), shifts != 0
    is_plain = (witnesses >= _PLAIN_WITNESSES) & (shares >= _PLAIN_SHARE)
    totals = _Totals(
        *_deep_coverage(pileup, within),
        variants=np.bincount(is_indel, is_deep & is_plain, 2),
        errors=np.bincount(is_indel, reads * (is_deep & ~is_plain), 2),
    )
    kept = is_within & (shares >= np.where(witnesses > 1, _MIN_SHARE, 1 / _DEEP))
    tested = kept & (np.minimum.reduceat(settings, firsts) != WITHIN_BLOCK)
    kept[tested] = ~_are_refuted(pileup, keys[tested], reads[tested], witnesses[tested], depths[tested])
    return _Counts(
        keys[kept], witnesses[kept].astype(np.uint8), shares[kept].astype(np.float32), contested[kept]
    ), totals


def variant_probabilities(
    witnesses: FloatArray, depths: FloatArray, rates: FloatArray, errors: FloatArray
) -> FloatArray:
    """From k, n, θ and e of each allele."""
    from scipy.special import betaln, expit

    others = depths - witnesses
    log_mixed = np.log1p(-_HOMOZYGOUS_SHARE) + betaln(witnesses + 1, others + 1)
    log_variant = np.where(others > 0, log_mixed, np.logaddexp(log_mixed, np.log(_HOMOZYGOUS_SHARE)))
    return expit(np.log(rates) + log_variant - witnesses * np.log(errors) - others * np.log1p(-errors))


def _weigh(counts: _Counts, rates: FloatArray, errors: FloatArray) -> tuple[Records, IntArray]:
    """The alleles that are worth knowing, and how many of each kind are sure. The two rates are by kind."""
    shifts, witnesses = _shifts(counts.keys), counts.witnesses.astype(np.float64)
    kinds, depths = (shifts != 0).astype(np.int64), witnesses / counts.shares
    probabilities = variant_probabilities(witnesses, depths, rates[kinds] / _ALLELES, errors[kinds] / _ALLELES)
    probabilities *= ~counts.contested | (rates >= _MIN_CONTESTED_RATES)[kinds]
    expected = probabilities * (witnesses + 1) / (depths + 2)
    kept = expected >= _MIN_SHARE
    alleles = np.zeros(np.count_nonzero(kept), VARIANT)
    alleles["position"] = counts.keys[kept] >> SHIFT_BITS + BASES_BITS
    alleles["shift"], alleles["bases"] = shifts[kept], counts.keys[kept] & (1 << BASES_BITS) - 1
    alleles["cost"] = np.maximum(np.log(1 / expected[kept] - 1), 0)
    is_sure = (probabilities >= _SURE_PROBABILITY) & (counts.shares >= _PLAIN_SHARE)
    return alleles, np.bincount(kinds[is_sure], minlength=2)


def learn_variants(store: Store, chunks: Sequence[Chunk]) -> SampleVariants:
    """From the pileups of one sample's chunks."""
    counts, totals = zip(*(_count(pileup, within) for pileup, within in _ranges(store, chunks)), strict=True)
    total = _Totals._make(map(sum, zip(*totals, strict=True)))
    rates = (total.variants + 1) / (total.sites + _PSEUDO_BASES)
    errors = (total.errors + 1) / (total.bases + _PSEUDO_BASES)
    alleles, sure = zip(*(_weigh(each, rates, errors) for each in counts), strict=True)
    snps, indels = np.sum(sure, axis=0).tolist()
    summary = VariantSummary(snps, indels, deep_sites=total.sites, deep_variants=int(total.variants.sum()))
    return SampleVariants(np.concatenate(alleles), summary)
