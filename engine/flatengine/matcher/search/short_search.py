"""The paper's search: every locus whose run lengths explain a short flowgram, from end to end, well enough.

Variants of the flowgram are looked up cheapest first, on a budget that grows only while nothing has been found.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel
from flatengine.genome.index import Genome
from flatengine.genome.lookup import Index
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.null import Null
from flatengine.matcher.scoring.profile import (
    MAX_COST,
    MAX_SHORT_BASES,
    Profile,
    load_profile,
    profile_space,
    with_changes,
)
from flatengine.matcher.scoring.significance import NULL_DEPTH, Distribution, distribution_space, p_value, weigh
from flatengine.matcher.search.call_lookup import UNDESCRIBED, list_edits, locate, prepare_calls, rank_variants
from flatengine.matcher.search.candidate_calls import (
    MAX_VARIANTS,
    CandidateCalls,
    list_variants,
    spell_likeliest,
    variant_space,
)
from flatengine.matcher.search.hits import BOUNDED, REPETITIVE, Found, Thresholds, run_search
from flatengine.matcher.settings import MAX_LOCI
from flatengine.signals.costs import NAT, Costs

_TOO_SHORT_DEPTH = 5 * NAT // 2  # for a call below the least length, which a doubtful flow may bring up to it
_PREPARED_READS = 16
_BUDGET_STEP = 3 * NAT
_CALL_PREFERENCE = NAT  # another reading of its locus must beat the call by this much
_MAX_VARIANT_EDITS = 3 * MAX_SHORT_BASES
_MAX_READ_EDITS = MAX_LOCI * _MAX_VARIANT_EDITS


class _Given(NamedTuple):
    genome: Index
    bloom: NDArray[np.uint64]
    inserts: Inserts
    costs: Costs
    honest: Null
    reported: Null
    cut: Thresholds
    length_costs: NDArray[np.int64]


class _Space(NamedTuple):
    profile: Profile
    distribution: Distribution
    variants: CandidateCalls


@inlined
def _add_hits(
    given: _Given,
    read: int,
    profile: Profile,
    variant: Any,
    is_call: bool,
    found: Found,
    hit_count: int,
    edit_count: int,
) -> tuple[int, int, bool]:
    """Add a variant's loci to the read's hits. Returns the new counts, and whether any hit is now this variant's."""
    preference = MAX_COST if given.cut.largest_p else _CALL_PREFERENCE
    doubt = variant.cost + given.length_costs[variant.length] - is_call * preference
    total, first_edit, is_found = locate(given.genome, variant, doubt, found.hits, hit_count), edit_count, False
    for hit in found.hits[: hit_count if total > MAX_LOCI else total]:
        if hit.first_edit == UNDESCRIBED:
            if not (is_found or is_call):
                first_flow, calls = given.inserts.bounds[read].first, given.inserts.called
                called = calls.values[calls.offsets[read] : calls.offsets[read + 1]]
                edit_count = list_edits(profile.flows, first_flow, called, variant, found.edits, edit_count)
            hit.read, hit.first_edit, hit.last_edit, is_found = read, first_edit, edit_count, True
    return total, edit_count, is_found


@inlined
def _collect(
    given: _Given, read: int, profile: Profile, lowest: int, limit: int, found: Found, edit_count: int, space: _Space
) -> tuple[int, int]:
    """Find a read's loci, the best of which may cost up to `limit`. Returns the counts of its hits and of all edits."""
    cut, variants = given.cut, space.variants.found
    window = int(min(cut.window * NAT, MAX_COST))
    deepest = MAX_COST if cut.largest_p else min(lowest + cut.depth, MAX_COST)
    limit = min(limit, deepest)
    # The base call goes first, since the default cut reports an exact match whatever it costs.
    has_call = spell_likeliest(profile, space.variants)
    call = variants[0].head, variants[0].length, variants[0].tail
    reach, searched, budget = limit, -1, min(lowest + min(window, NULL_DEPTH), deepest)
    hit_count, flags, unlisted = 0, 0, -np.inf
    while searched < budget and not flags:
        if budget > profile.budget or searched >= 0:
            profile = with_changes(profile, given.costs, budget, space.profile)
        lists_call = has_call and searched < 0
        count, complete = list_variants(profile, searched, budget, space.variants, int64(lists_call))
        flags = 0 if complete else BOUNDED
        for key in space.variants.ranking[
            : rank_variants(given.genome, given.bloom, count, lists_call, space.variants)
        ]:
            variant, is_call = variants[key % MAX_VARIANTS], key < MAX_VARIANTS
            if (variant.cost > reach and not is_call) or edit_count + _MAX_VARIANT_EDITS > len(found.edits):
                break
            if has_call and not is_call and (variant.head, variant.length, variant.tail) == call:
                continue
            total, edit_count, is_found = _add_hits(
                given, read, profile, variant, is_call, found, hit_count, edit_count
            )
            if total > MAX_LOCI:
                flags, unlisted = flags | REPETITIVE, np.log(MAX_LOCI) - variant.cost / NAT
                break
            if is_found and window < MAX_COST:
                # The cut decides whether a read is matched. Once it is, its rival loci matter even below the cut.
                reach = min(variant.cost + window, reach if hit_count else deepest)
            hit_count = total
        searched, budget = budget, min(budget + _BUDGET_STEP, reach)
        if cut.largest_p and searched < budget:  # the lazy threshold: go no deeper than the p-value allows
            _, _, state_count, _ = weigh(
                profile, given.costs, given.reported, searched, space.profile, space.distribution
            )
            budget = searched if p_value(space.distribution.states[:state_count], searched) > cut.largest_p else budget
    for hit in found.hits[:hit_count]:
        hit.unlisted = unlisted
        if hit.first_edit == hit.last_edit:  # an exact match stands, though another reading has too many loci
            flags &= ~REPETITIVE
    found.flags[read] = flags
    return hit_count, edit_count


@inlined
def _assess(hits: NDArray[Any], states: NDArray[Any], honest_null: float, reported_null: float) -> None:
    """Turn costs into scores and p-values."""
    for hit in hits:
        hit.score, hit.support = -hit.cost / NAT - reported_null, hit.support - honest_null
        hit.unlisted, hit.p_value = hit.unlisted - honest_null, p_value(states, hit.cost)


@kernel
def _search(given: _Given, reads: NDArray[np.int64], found: Found, space: _Space) -> tuple[int, int, int]:
    costs, cut, is_honest = given.costs, given.cut, given.reported.real_sequences_only
    written = edit_count = 0
    for done in range(len(reads)):
        if written + MAX_LOCI >= len(found.hits) or edit_count + _MAX_READ_EDITS >= len(found.edits):
            return done, written, edit_count
        if done % _PREPARED_READS == 0:
            next_reads = reads[done : done + _PREPARED_READS]
            prepare_calls(given.genome, given.bloom, given.inserts.called, next_reads, space.variants.words)
        read, own = reads[done], Found(found.hits[written:], found.edits, found.flags)
        profile = load_profile(given.inserts, read, costs, space.profile)
        if len(profile.flows) == 0:
            continue
        honest_null, lowest, state_count, profile = weigh(
            profile, costs, given.honest, 0, space.profile, space.distribution
        )
        if state_count == 0:
            continue
        limit = MAX_COST if cut.largest_p else int(np.floor((-honest_null - cut.least_score) * NAT))
        if given.inserts.called.offsets[read + 1] - given.inserts.called.offsets[read] < cut.min_length:
            limit = min(limit, _TOO_SHORT_DEPTH)
        hit_count, edit_count = _collect(given, read, profile, lowest, limit, own, edit_count, space)
        needed, reported_null = 0, honest_null
        for hit in own.hits[:hit_count]:
            needed = max(needed, min(hit.cost, MAX_COST))
        if hit_count and (needed > profile.budget or cut.largest_p or not is_honest):
            likelihood, _, state_count, _ = weigh(
                profile, costs, given.reported, needed, space.profile, space.distribution
            )
            reported_null = honest_null if is_honest else likelihood
        _assess(own.hits[:hit_count], space.distribution.states[:state_count], honest_null, reported_null)
        written += hit_count
    return len(reads), written, edit_count


def search_short(
    genome: Genome,
    inserts: Inserts,
    costs: Costs,
    honest: Null,
    reported: Null,
    cut: Thresholds,
    length_costs: NDArray[np.int64],
    reads: NDArray[np.int64],
) -> Found:
    given = _Given(genome.index, genome.bloom, inserts, costs, honest, reported, cut, length_costs)
    space = _Space(profile_space(), distribution_space(), variant_space())
    return run_search(lambda rest, found: _search(given, rest, found, space), reads, len(inserts.bounds))
