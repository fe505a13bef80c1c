"""Sites, and the haplotypes with which their reads are compared.

A *site* is a place with the alleles that exclude each other there, the reference's first. Its *window* is the stretch
over which a read is compared. Common alleles of other sites within the window make its *backgrounds*, so that a read
is not held against an allele for carrying the variant next to it. Each allele in each background is a haplotype.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray, expand_ranges
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.matcher.search.hits import select
from flatengine.matcher.variants.alleles import base_of, is_one_base
from flatengine.matcher.variants.axis import Axis
from flatengine.matcher.variants.candidates import CONTROL_READS, added_up, concatenated
from flatengine.signals.costs import NAT

SITE = np.dtype(
    [
        *((name, "i8") for name in ("key", "end", "low", "high")),  # the extent and the window, half-open
        ("context", "i8"),  # where the base at `key` is among the fetched bases
        *((name, "i4") for name in ("first_allele", "alleles", "first_haplotype", "backgrounds")),
        ("room", "i4"),  # the most bases that a haplotype may have
        ("kept", "f4"),  # the share of its reads that are weighed
        ("is_candidate", "?"),
        ("kind", "i1"),  # the base of the run whose lengths its alleles are, or OTHER_INDELS, or SUBSTITUTIONS
        ("control", "i1"),  # the allele that makes it a control, or 0
    ],
    align=True,
)
HAPLOTYPE = np.dtype([("start", "i8"), ("stop", "i8"), ("cost", "i8")], align=True)  # the cost of its background
OTHER_INDELS, SUBSTITUTIONS, _KINDS = 4, 5, 6
MAX_ALLELES = 5  # of a site, with the reference's
MAX_READS = 2_000  # that are weighed at a site. A guess: more tell no more, since systematic errors set the limit.
OVERRUN = 12  # bases beyond the window, into which a haplotype that is shorter than the read's runs on
_ANCHOR = 2  # bases of the window beyond the runs beside the extent. A guess.
_MAX_FLANK = 48  # bases of the window on either side of the extent. A guess.
_MARGIN = _MAX_FLANK + OVERRUN
# An allele with a smaller share of the base calls is in no background, and one with a greater in all. A guess.
_RARE, _FIXED = 0.1, 0.85
_MAX_VARIED = 3  # alleles of one window, of which every combination is a background. A guess.
_FETCHED_SITES = 20_000  # whose bases are fetched at once


class Sites(NamedTuple):
    sites: NDArray[Any]  # of SITE, by key
    alleles: NDArray[Any]  # of ALLELE, by site; the reference's are not listed
    haplotypes: NDArray[Any]  # of HAPLOTYPE, by site, background and allele
    bases: ByteArray  # of the haplotypes


class _Neighbours(NamedTuple):
    """The alleles that are not rare, by key."""

    alleles: NDArray[Any]
    sites: IntArray
    firsts: IntArray  # for each site, the range of those that may reach into its window
    stops: IntArray


@inlined
def _lies_in(neighbours: _Neighbours, index: int, number: int, site: Any) -> bool:
    other = neighbours.alleles[index]
    return neighbours.sites[index] != number and site.low < other.key and other.key + other.extent < site.high


@inlined
def _varies(allele: Any) -> bool:
    return allele.reads < _FIXED * allele.depth


@inlined
def _own_window(context: ByteArray, shift: int, start: int, end: int, limits: tuple[int, int]) -> tuple[int, int]:
    """An extent with the runs beside it, which its alleles may lengthen, and the anchors."""
    low, high = max(start - 1, limits[0] + _ANCHOR), min(end + 1, limits[1] - _ANCHOR)
    while low - _ANCHOR > limits[0] and context[shift + low - 1] == context[shift + low]:
        low -= 1
    while high + _ANCHOR < limits[1] and context[shift + high] == context[shift + high - 1]:
        high += 1
    return low - _ANCHOR, high + _ANCHOR


@kernel
def _frame(sites: NDArray[Any], alleles: NDArray[Any], context: ByteArray, neighbours: _Neighbours) -> None:
    """Set each site's window, and count its backgrounds."""
    for number in range(len(sites)):
        site = sites[number]
        shift, limits = site.context - site.key, (site.key - _MAX_FLANK, site.end + _MAX_FLANK)
        site.low, site.high = _own_window(context, shift, site.key, site.end, limits)
        first, stop = neighbours.firsts[number], neighbours.stops[number]
        for step in range(2 * (stop - first)):  # a neighbour that touches the window brings its own, to both sides
            other = neighbours.alleles[first + step if step < stop - first else 2 * stop - first - 1 - step]
            if other.key <= site.high and site.low <= other.key + other.extent:
                low, high = _own_window(context, shift, other.key, other.key + other.extent, limits)
                site.low, site.high = min(site.low, low), max(site.high, high)
        varied = gained = 0
        for allele in alleles[site.first_allele : site.first_allele + site.alleles - 1]:
            gained = max(gained, allele.change)
        for index in range(first, stop):
            if _lies_in(neighbours, index, number, site):
                varied += _varies(neighbours.alleles[index])
                gained += max(neighbours.alleles[index].change, 0)
        site.backgrounds, site.room = 1 << min(varied, _MAX_VARIED), site.high - site.low + 2 * OVERRUN + gained


@inlined
def _replaced(allele: Any) -> int:
    """How many bases of the reference an allele takes the place of."""
    return 1 if allele.change == 0 else max(-int64(allele.change), 0)


@subkernel
def _apply(allele: Any, context: ByteArray, shift: int, done: int, bases: ByteArray, size: int) -> tuple[int, int]:
    """Append the reference from the key `done` up to an allele, and the allele. Returns the new `done` and `size`.

    An indel is moved along its repeat past what was replaced already. If it cannot be, it is left out."""
    at = max(allele.key, done)
    if at + _replaced(allele) > allele.key + allele.extent:
        return done, size
    for key in range(done, at):
        bases[size] = context[shift + key]
        size += 1
    new = 1 if allele.change == 0 else max(allele.change, 0)
    for index in range(new):
        bases[size + index] = base_of(allele.bases, new, (index + at - allele.key) % new)
    return at + _replaced(allele), size + new


@inlined
def _nearness(allele: Any, site: Any) -> int:
    return -max(allele.key - site.end, site.key - allele.key - allele.extent, 0)


@subkernel
def _rank_among_varied(neighbours: _Neighbours, index: int, number: int, site: Any) -> int:
    """The nearest have the lowest ranks."""
    rank, own = 0, _nearness(neighbours.alleles[index], site)
    for other in range(neighbours.firsts[number], neighbours.stops[number]):
        if _lies_in(neighbours, other, number, site) and _varies(neighbours.alleles[other]):
            nearness = _nearness(neighbours.alleles[other], site)
            rank += nearness > own or (nearness == own and other < index)
    return rank


@subkernel
def _spell(made: Sites, number: int, background: int, allele: int, context: ByteArray, neighbours: _Neighbours) -> None:
    site = made.sites[number]
    haplotype = made.haplotypes[site.first_haplotype + background * site.alleles + allele]
    own, is_pending = made.alleles[site.first_allele + max(allele - 1, 0)], allele > 0
    shift, done, size, weight = site.context - site.key, site.low - OVERRUN, haplotype.start, 1.0
    for index in range(neighbours.firsts[number], neighbours.stops[number]):
        if not _lies_in(neighbours, index, number, site):
            continue
        other = neighbours.alleles[index]
        share = other.reads / other.depth
        is_carried = share > 0.5
        rank = _rank_among_varied(neighbours, index, number, site) if _varies(other) else _MAX_VARIED
        if rank < _MAX_VARIED:
            is_carried = background >> rank & 1 > 0
            weight *= share if is_carried else 1 - share
        if is_carried:
            # The site's own allele goes first if it lies first, or if it would find no room afterwards.
            has_room = other.key + _replaced(other) + _replaced(own) <= own.key + own.extent
            if is_pending and (own.key < other.key or not has_room):
                done, size = _apply(own, context, shift, done, made.bases, size)
                is_pending = False
            done, size = _apply(other, context, shift, done, made.bases, size)
    if is_pending:
        done, size = _apply(own, context, shift, done, made.bases, size)
    for key in range(done, site.high + OVERRUN):
        made.bases[size] = context[shift + key]
        size += 1
    haplotype.stop, haplotype.cost = size, -NAT * np.log(weight)


@kernel
def _spell_all(made: Sites, context: ByteArray, neighbours: _Neighbours) -> None:
    for number in range(len(made.sites)):
        for background in range(made.sites[number].backgrounds):
            for allele in range(made.sites[number].alleles):
                _spell(made, number, background, allele, context, neighbours)


def site_identities(alleles: NDArray[Any]) -> IntArray:
    """Equal for the alleles of one site, and in the order of the sites."""
    kinds = np.where(is_one_base(alleles), alleles["bases"] & 3, OTHER_INDELS)
    return _KINDS * alleles["key"] + np.where(alleles["change"] == 0, SUBSTITUTIONS, kinds)


def _identities(alleles: NDArray[Any]) -> NDArray[np.void]:
    return np.column_stack([alleles[name] for name in ("key", "bases", "change", "extent")]).view("V32").ravel()


def _grouped(
    candidates: NDArray[Any], controls: NDArray[Any], first: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Sites without windows, and their alleles: the commonest, where there are too many."""
    depthless = controls.copy()
    depthless["depth"] = 0
    alleles = added_up(concatenated([candidates, depthless]))
    groups = site_identities(alleles)
    order = np.lexsort([-alleles["reads"], ~np.isin(_identities(alleles), _identities(first)), groups])
    alleles, groups = select(alleles, order), groups[order]
    is_kept = np.arange(len(groups)) - groups.searchsorted(groups) < MAX_ALLELES - 1
    alleles = select(alleles, is_kept)
    groups, firsts, counts = np.unique(groups[is_kept], return_index=True, return_counts=True)
    sites = np.zeros(len(groups), SITE)
    sites["key"], sites["first_allele"], sites["alleles"] = groups // _KINDS, firsts, counts + 1
    sites["kind"] = groups % _KINDS
    sites["end"] = sites["key"] + np.maximum.reduceat(alleles["extent"], firsts)
    sites["is_candidate"] = np.maximum.reduceat(alleles["reads"], firsts) > 0
    owners = groups.searchsorted(site_identities(controls))
    for allele in range(1, MAX_ALLELES):
        listed = select(alleles, np.minimum(firsts[owners] + allele - 1, len(alleles) - 1))
        is_it = _identities(listed) == _identities(controls)
        sites["control"][owners[is_it & (allele <= counts[owners])]] = allele
    sites["kept"][owners] = CONTROL_READS / controls["depth"]
    sites["kept"] = np.where(sites["is_candidate"], MAX_READS / np.maximum(alleles["depth"][firsts], 1), sites["kept"])
    return sites, alleles


def _context(sites: NDArray[Any], axis: Axis) -> ByteArray:
    lengths = sites["end"] - sites["key"] + 2 * _MARGIN
    sites["context"] = lengths.cumsum() - lengths + _MARGIN
    parts = (slice(first, first + _FETCHED_SITES) for first in range(0, len(sites) + 1, _FETCHED_SITES))
    return np.concatenate([axis.bases(expand_ranges(sites["key"][part] - _MARGIN, lengths[part])) for part in parts])


def make_sites(
    candidates: NDArray[Any], controls: NDArray[Any], axis: Axis, first: NDArray[Any] | None = None
) -> Sites:
    """The alleles of a site are in the order of their reads, but for any candidates that are to come `first`."""
    sites, alleles = _grouped(candidates, controls, candidates[:0] if first is None else first)
    context = _context(sites, axis)
    common = np.flatnonzero(alleles["reads"] > _RARE * alleles["depth"])
    keys = alleles["key"][common]
    neighbours = _Neighbours(
        select(alleles, common),
        np.arange(len(sites)).repeat(sites["alleles"] - 1)[common],
        keys.searchsorted(sites["key"] - _MAX_FLANK),
        keys.searchsorted(sites["end"] + _MAX_FLANK),
    )
    _frame(sites, alleles, context, neighbours)
    counts = sites["alleles"] * sites["backgrounds"]
    sites["first_haplotype"] = counts.cumsum() - counts
    rooms = sites["room"].repeat(counts).astype(np.int64)
    haplotypes = np.empty(len(rooms), HAPLOTYPE)
    haplotypes["start"] = rooms.cumsum() - rooms
    made = Sites(sites, alleles, haplotypes, np.empty(rooms.sum(), np.uint8))
    _spell_all(made, context, neighbours)
    return made
