"""A second search, of a run's abundant and known RNAs alone. This goes beyond Vacic et al. 2008.

There the prior (`abundance`) lets a short read afford a slip, a substitution or a tail. The RNAs are few, so they are
searched with short seeds at every base. The sequence that a read aligns to is then looked up in the references, which
gives all its identical copies.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import distinct, expand_ranges
from flatengine.core.bases import UNKNOWN
from flatengine.core.ragged import Ragged, row_ids
from flatengine.genome.index import Genome
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES, NullModel
from flatengine.matcher.scoring.sequences import NO_KEY, KeyTable
from flatengine.matcher.search.abundance import PIECE_BASES, Abundance, lift_hits
from flatengine.matcher.search.extension import ShortReadRules
from flatengine.matcher.search.hits import (
    COMMON_SEEDS,
    MISSING,
    NO_WINDOW,
    TOO_MANY_LOCI,
    Found,
    Thresholds,
    best_scores,
    is_exact,
    join,
    max_by_read,
    select,
)
from flatengine.matcher.search.rna_index import RnaIndex, exact_loci
from flatengine.matcher.search.seeded_search import SEEDED_MARGIN, DenseSeeding, fits_badly, search_seeded
from flatengine.signals.costs import NAT, Costs

# A wild signal may be any number of bases too high. Measured on simulated reads with Titanium's signals, where runs
# that are called four to seven bases too long are 3% of miscalls.
_FLOW_RULES = ShortReadRules(x_drop=17 * NAT, run_extend_cost=NAT // 2)
# Besides miscalls, a hit may have so many substituted, added or missing bases, and a tail of so many. Measured on real
# small RNAs of Arabidopsis and man: reads with more are mostly of repeats or paralogues that the references lack.
_MAX_DIFFERENCES, _MAX_TAIL = 1, 3
# Bases that must match on one diagonal, and with two seeds at least, unless a flowgram meets the dominant RNAs. That
# spares most extensions. From the longer side of one difference in 18 bases.
_MIN_MATCH = 9
_MAX_LOST_BASES = 3  # by which a miscalled read may be called below the minimum length. From the longest slip.
_SAME_LOCUS_BASES = 6  # by which two hits' starts may differ for them to be of one locus. A guess.
_SIMPLE_SHARE = 0.7  # of a read's bases that repeat the last but one, from which it is a simple repeat. A guess.
_POSITION_BITS = 36


class RnaSearch(NamedTuple):
    """What is the same for all reads of a batch."""

    indexes: Sequence[RnaIndex]
    abundance: Abundance
    genomes: Sequence[Genome]
    inserts: Inserts
    costs: Costs
    null: NullModel  # the Markov one
    thresholds: Thresholds  # whose `min_score` a hit must reach with its lift
    has_flows: bool  # or the reads are base calls


def _aligned(search: RnaSearch, reads: NDArray[np.int64]) -> tuple[Found, NDArray[Any]]:
    """The hits on the RNAs that reach the threshold, and the sequence of each as a CANDIDATE.

    An alignment knows no prior, and would sooner end in a tail than pass an error near the end to reach the abundant
    sequence. So a read that is clipped is also aligned from end to end.
    """
    min_score, parts, sequences = search.thresholds.min_score, [], []
    for index, max_log_lift, is_dominant in search.indexes:
        if is_dominant and search.has_flows:
            min_votes, rules = 1, _FLOW_RULES
        else:
            min_votes, rules = max(_MIN_MATCH + 1 - index.prefix_length, 2), ShortReadRules()
        given = (
            index,
            search.inserts,
            search.costs,
            search.null,
            Thresholds(min_score - max_log_lift, 0.0, NO_WINDOW, 0, 0),
        )
        free = search_seeded(*given, reads, DenseSeeding(min_votes, rules))
        clipped = distinct(free.hits["read"][free.hits["clip5"] + free.hits["clip3"] > 0].astype(np.int64))
        parts += [free, search_seeded(*given, clipped, DenseSeeding(min_votes, rules._replace(may_clip=False)))]
        sequences += [lift_hits(index, search.abundance, part.hits) for part in parts[-2:]]
    found = join(parts, parts[0].flags)
    passes = (found.hits["marginal_score"] >= min_score) & (found.hits["key"] != NO_KEY)
    return found._replace(hits=select(found.hits, passes)), select(np.concatenate(sequences), passes)


def _at_their_loci(
    aligned: NDArray[Any], sequences: NDArray[Any], genomes: Sequence[Genome], max_loci: int
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Hits on the RNAs as hits at every locus of their `sequences`, and which of the former have too many loci."""
    _, firsts, rows = np.unique(aligned["key"], return_index=True, return_inverse=True)
    loci = exact_loci(genomes, select(sequences, firsts), max_loci)
    is_repetitive = loci.flags[rows] > 0
    counts = np.bincount(loci.hits["read"], minlength=len(firsts))
    own_counts = counts[rows] * ~is_repetitive
    places = select(loci.hits, expand_ranges((counts.cumsum() - counts)[rows], own_counts))
    hits = select(aligned, np.arange(len(aligned)).repeat(own_counts))
    for name in ("reference", "position", "reverse"):
        hits[name] = places[name]
    return hits, is_repetitive


def _differences(found: Found, has_flows: bool) -> NDArray[np.int64]:
    """For each hit, the bases that are changed or clipped at the 5' end, and that no miscall accounts for."""
    hits, edits = found.hits, found.edits
    is_miscall = (edits["flow"] >= 0) & has_flows | (edits["base"] == UNKNOWN)
    # A run that is called several bases short is aligned as a gap, and is one difference.
    is_miscall[1:] |= has_flows & (edits["kind"][1:] == MISSING) & (edits[1:] == edits[:-1])
    others = np.concatenate([[0], (~is_miscall).cumsum()])
    return others[hits["last_edit"]] - others[hits["first_edit"]] + hits["clip5"]


def _is_known(new: NDArray[Any], known: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each new hit's read has a known hit of that sequence, which it does not beat by SEEDED_MARGIN."""
    known = select(known, np.isin(known["read"], new["read"], kind="table"))
    keys, known_keys = (hits["key"] + hits["read"].astype(np.uint64) for hits in (new, known))
    unique, rows = np.unique(known_keys, return_index=True)
    scores = KeyTable.of(unique, known["marginal_score"][rows]).get(keys)
    return (scores != 0) & (new["marginal_score"] <= scores + SEEDED_MARGIN)


def _one_for_each_locus(known: Found, new: Found) -> Found:
    """The hits of both. A new one must be the best at its locus, and better by SEEDED_MARGIN than a known one there."""
    found = join([known, new], known.flags)
    is_contested = np.zeros(len(known.flags), bool)
    is_contested[new.hits["read"]] = True
    rows = np.flatnonzero(is_contested[found.hits["read"]])
    hits, is_new = select(found.hits, rows), rows >= len(known.hits)
    places = (2 * hits["reference"].astype(np.int64) + hits["reverse"]) << _POSITION_BITS | hits["position"]
    order = np.lexsort((places, hits["read"]))
    begins = (np.diff(hits["read"][order], prepend=-1) > 0) | (np.diff(places[order], prepend=0) > _SAME_LOCUS_BASES)
    loci = np.empty(len(rows), np.int64)
    loci[order] = begins.cumsum() - 1
    merits = hits["marginal_score"] + SEEDED_MARGIN * ~is_new
    ranking = np.lexsort((-merits, loci))
    winners = ranking[np.flatnonzero(np.diff(loci[ranking], prepend=-1))][loci]
    is_kept = np.ones(len(found.hits), bool)
    # Known hits that lie close together, as in a tandem repeat, stay apart.
    is_kept[rows] = np.where(is_new[winners], winners == np.arange(len(rows)), ~is_new)
    return found._replace(hits=select(found.hits, is_kept))


def _is_simple_repeat(called: Ragged) -> NDArray[np.bool_]:
    """By row, whether it is mostly one base, or two in turn."""
    rows = row_ids(called.offsets)
    repeats = (called.values[2:] == called.values[:-2]) & (rows[2:] == rows[:-2])
    return np.bincount(rows[2:], repeats, called.rows) >= _SIMPLE_SHARE * called.lengths


def with_rna_hits(search: RnaSearch, found: Found, reads: NDArray[np.int64]) -> Found:
    """`found`, which the other searches gave for the inserts `reads`, with the hits and flags of this one.

    It is for reads that fit badly. One that is too short or like a repeat gets only hits by miscalls.
    """
    flags, lengths, thresholds = found.flags, search.inserts.called.lengths, search.thresholds
    is_short = lengths < thresholds.min_length
    is_explained = is_short | (flags & TOO_MANY_LOCI > 0)
    is_open = (flags & (TOO_MANY_LOCI | COMMON_SEEDS) != TOO_MANY_LOCI) & (search.has_flows | ~is_explained)
    is_open &= (lengths >= max(thresholds.min_length - _MAX_LOST_BASES, PIECE_BASES)) & (lengths <= MAX_SHORT_BASES)
    is_open &= fits_badly(found)
    # A repetitive read such as poly-A would fit the longest such run among the RNAs, at every offset.
    repetitive = np.flatnonzero(is_open & (flags & TOO_MANY_LOCI > 0))
    is_open[repetitive] = ~_is_simple_repeat(search.inserts.called.take(repetitive))
    aligned, sequences = _aligned(search, reads[is_open[reads]])

    read, scores = aligned.hits["read"], aligned.hits["marginal_score"]
    # The short search has weighed every exact match, unless the read was too short for it.
    is_new = is_short[read] | ~is_exact(aligned.hits)
    is_new &= _differences(aligned, search.has_flows) <= _MAX_DIFFERENCES * ~is_explained[read]
    is_new &= aligned.hits["clip3"] <= _MAX_TAIL * ~is_explained[read]
    best = np.maximum(best_scores(found), max_by_read(aligned.hits, np.where(is_new, scores, -np.inf), len(flags)))
    rows = np.flatnonzero(is_new & (scores >= best[read] - thresholds.window))
    rows = rows[~_is_known(select(aligned.hits, rows), found.hits)]
    new = select(aligned.hits, rows)
    hits, is_repetitive = _at_their_loci(new, select(sequences, rows), search.genomes, thresholds.max_loci)
    flags[hits["read"]] &= ~np.uint8(TOO_MANY_LOCI | COMMON_SEEDS)
    found = _one_for_each_locus(found, aligned._replace(hits=hits))
    repeats = select(new, is_repetitive)
    outweighs = repeats["marginal_score"] + np.log(thresholds.max_loci) > best_scores(found)[repeats["read"]]
    flags[repeats["read"][outweighs]] |= TOO_MANY_LOCI
    return found
