"""The paper's search as a whole: every locus whose run lengths explain a short flowgram, end to end, well enough.

For each read it makes the profile (`scoring.profile`), turns the threshold into a budget of cost
(`scoring.significance`), lists the candidate calls within it (`scoring.lookahead`) and looks them up, cheapest first
(`index_search`). The budget is spent in steps, as in iterative deepening, so a read with a cheap match is little work.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.limits import MAX_LOCI
from flatengine.genome.lookup import Index
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.lookahead import (
    MAX_CANDIDATES,
    CandidateScratch,
    begin_walks,
    candidate_scratch,
    list_candidates,
    with_changes,
)
from flatengine.matcher.scoring.profile import (
    MAX_COST,
    MAX_SHORT_BASES,
    NullModel,
    Profile,
    load_profile,
    log_odds_score,
    profile_scratch,
)
from flatengine.matcher.scoring.significance import (
    NULL_DEPTH,
    DistributionScratch,
    distribution_scratch,
    null_distribution,
    p_value,
)
from flatengine.matcher.search.abundance import NO_ABUNDANCE, Abundance, Prior, prior_of
from flatengine.matcher.search.hits import BOUNDED, TOO_MANY_LOCI, Found, Thresholds, run_search
from flatengine.matcher.search.index_search import (
    EDITS_PENDING,
    Weight,
    list_edits,
    locate,
    prefetch_base_calls,
    rank_candidates,
)
from flatengine.signals.costs import NAT, Costs

# The budget of a read that is called below the minimum length, which an uncertain flow may bring up to it. A guess.
_TOO_SHORT_BUDGET = 5 * NAT // 2
_BUDGET_STEP = 3 * NAT  # by which the budget grows from one walk to the next. A guess.
_BASE_CALL_BONUS = NAT  # by which another candidate must beat the base call to describe their locus. A guess.
_OVERRIDING_BONUS = 1_000 * NAT  # more than any cost or prior
_PREFETCHED_READS = 16
_MAX_CANDIDATE_EDITS = 3 * MAX_SHORT_BASES
_MAX_READ_EDITS = MAX_LOCI * _MAX_CANDIDATE_EDITS


class ShortSearch(NamedTuple):
    """What is the same for all reads of a batch."""

    genome: Index
    bloom: NDArray[np.uint64]
    inserts: Inserts
    costs: Costs
    markov_null: NullModel  # for the default threshold and the marginal scores
    reported_null: NullModel  # for scores and p-values
    thresholds: Thresholds
    length_costs: NDArray[np.int64]  # [insert length up to MAX_SHORT_BASES]: minus its log prior, in 1/NAT of a nat
    abundance: Abundance = NO_ABUNDANCE


class _Scratch(NamedTuple):
    distribution: DistributionScratch
    candidates: CandidateScratch


class _Read(NamedTuple):
    number: int  # in the batch
    profile: Profile
    found: Found  # the batch's, but with `hits` from this read's first on


@inlined
def _weighed(search: ShortSearch, candidate: Any, is_base_call: bool) -> tuple[Prior, Weight]:
    prior = prior_of(search.abundance, candidate, is_base_call)
    cost = candidate.cost + search.length_costs[candidate.length]
    bonus = _OVERRIDING_BONUS if search.thresholds.max_p_value else _BASE_CALL_BONUS
    return prior, Weight(prior.log_lift - cost / NAT, cost - int(NAT * prior.log_lift) - is_base_call * bonus)


@inlined
def _add_hits(
    search: ShortSearch, read: _Read, candidate: Any, is_base_call: bool, hit_count: int, edit_count: int
) -> tuple[int, int, bool]:
    """Add a candidate's loci to the read's hits. Returns the new counts, and whether any hit now describes it."""
    hits, edits = read.found.hits, read.found.edits
    max_loci = search.thresholds.max_loci
    prior, weight = _weighed(search, candidate, is_base_call)
    new_count = locate(search.genome, candidate, weight, hits, hit_count, max_loci)
    first_edit = edit_count
    has_hit = False
    for hit in hits[: hit_count if new_count > max_loci else new_count]:
        if hit.first_edit == EDITS_PENDING:
            if not (has_hit or is_base_call):  # all of a candidate's hits share its edits
                first_flow = search.inserts.bounds[read.number].first
                calls = search.inserts.called
                called = calls.values[calls.offsets[read.number] : calls.offsets[read.number + 1]]
                edit_count = list_edits(read.profile.flows, first_flow, called, candidate, edits, edit_count)
            hit.read, hit.key, hit.foreign_odds = read.number, prior.key, prior.foreign_odds
            hit.first_edit, hit.last_edit = first_edit, edit_count
            has_hit = True
    return new_count, edit_count, has_hit


@inlined
def _find_loci(
    search: ShortSearch, read: _Read, min_cost: int, max_best_cost: int, edit_count: int, scratch: _Scratch
) -> tuple[int, int]:
    """Write a read's hits and flags. Returns the count of its hits, and the batch's new count of edits.

    No sequence costs less than `min_cost`, and the read is matched if some locus costs at most `max_best_cost`.
    """
    thresholds = search.thresholds
    profile = read.profile
    candidates = scratch.candidates
    window = int(min(thresholds.window * NAT, MAX_COST))
    max_cost = MAX_COST if thresholds.max_p_value else min(min_cost + thresholds.max_cost, MAX_COST)
    # The base call is looked up first and whatever it costs, since the default threshold reports every exact match.
    has_base_call = begin_walks(profile, candidates)
    base_call = candidates.calls[0].head, candidates.calls[0].length, candidates.calls[0].tail
    wanted = min(max_best_cost, max_cost)  # the greatest cost that is still of interest
    searched = -1  # the cost up to which all candidates have been looked up
    budget = min(min_cost + min(window, NULL_DEPTH), max_cost)
    hit_count = flags = 0
    unlisted_score = -np.inf
    while searched < budget and not flags:
        if budget > profile.budget or searched >= 0:
            profile = with_changes(profile, search.costs, budget, scratch.distribution.profile)
        lists_base_call = has_base_call and searched < 0
        count, is_complete = list_candidates(profile, searched, budget, candidates, int64(lists_base_call))
        flags = 0 if is_complete else BOUNDED
        count = rank_candidates(search.genome, search.bloom, count, lists_base_call, candidates)
        for key in candidates.ranking[:count]:
            candidate = candidates.calls[key % MAX_CANDIDATES]
            is_base_call = key < MAX_CANDIDATES
            if candidate.cost > wanted and not is_base_call:
                break
            if edit_count + _MAX_CANDIDATE_EDITS > len(read.found.edits):
                break
            if has_base_call and not is_base_call and (candidate.head, candidate.length, candidate.tail) == base_call:
                continue
            new_count, edit_count, has_hit = _add_hits(search, read, candidate, is_base_call, hit_count, edit_count)
            if new_count > thresholds.max_loci:
                flags |= TOO_MANY_LOCI
                unlisted_score = np.log(thresholds.max_loci) + _weighed(search, candidate, is_base_call)[1].log_mass
                break
            if has_hit and window < MAX_COST:
                # The threshold decides whether a read is matched. Once it is, its other loci matter even below it.
                wanted = min(candidate.cost + window, wanted if hit_count else max_cost)
            hit_count = new_count
        searched, budget = budget, min(budget + _BUDGET_STEP, wanted)
        if thresholds.max_p_value and searched < budget:  # go no deeper than the p-value allows
            reported = null_distribution(profile, search.costs, search.reported_null, searched, scratch.distribution)
            budget = searched if p_value(reported, searched) > thresholds.max_p_value else budget
    for hit in read.found.hits[:hit_count]:
        hit.unlisted_score = unlisted_score
        if hit.first_edit == hit.last_edit:  # an exact match is kept, though another candidate has too many loci
            flags &= ~TOO_MANY_LOCI
    read.found.flags[read.number] = flags
    return hit_count, edit_count


@inlined
def _log_length_prior(search: ShortSearch, read: int, profile: Profile) -> float:
    """The prior of a foreign insert's length, averaged over the lengths that the signals leave open.

    It takes one change at a time, and each base for one of four.
    """
    size = search.inserts.called.offsets[read + 1] - search.inserts.called.offsets[read]
    for flow in profile.flows:
        size += int64(flow.likeliest) - int64(flow.called)
    total, prior = 1.0, np.exp(-search.length_costs[min(size, MAX_SHORT_BASES)] / NAT)
    for change in profile.changes:
        gained = change.length - int64(profile.flows[change.flow].likeliest)
        odds = np.exp(-change.cost / NAT - gained * np.log(4))
        total += odds
        prior += odds * np.exp(-search.length_costs[min(size + gained, MAX_SHORT_BASES)] / NAT)
    return np.log(prior / total)


@kernel
def _search(search: ShortSearch, reads: NDArray[np.int64], found: Found, scratch: _Scratch) -> tuple[int, int, int]:
    costs = search.costs
    thresholds = search.thresholds
    called = search.inserts.called
    reports_markov = search.reported_null.real_sequences_only
    written = edit_count = 0
    for done in range(len(reads)):
        if written + thresholds.max_loci >= len(found.hits) or edit_count + _MAX_READ_EDITS >= len(found.edits):
            return done, written, edit_count
        if done % _PREFETCHED_READS == 0:
            next_reads = reads[done : done + _PREFETCHED_READS]
            prefetch_base_calls(search.genome, search.bloom, called, next_reads, scratch.candidates.words)
        number = reads[done]
        profile = load_profile(search.inserts, number, costs, scratch.distribution.profile)
        if len(profile.flows) == 0:
            continue
        distribution = null_distribution(profile, costs, search.markov_null, 0, scratch.distribution)
        if len(distribution.states) == 0:
            continue
        markov_log_likelihood = reported_log_likelihood = distribution.log_likelihood
        if thresholds.max_p_value:
            max_best_cost = MAX_COST
        else:
            max_best_cost = int(np.floor((-markov_log_likelihood - thresholds.min_score) * NAT))
        if called.offsets[number + 1] - called.offsets[number] < thresholds.min_length:
            max_best_cost = min(max_best_cost, _TOO_SHORT_BUDGET)
        log_foreign_mass = markov_log_likelihood + _log_length_prior(search, number, distribution.profile)
        read = _Read(number, distribution.profile, Found(found.hits[written:], found.edits, found.flags))
        hit_count, edit_count = _find_loci(search, read, distribution.min_cost, max_best_cost, edit_count, scratch)

        hits = read.found.hits[:hit_count]
        max_cost = 0
        for hit in hits:
            max_cost = max(max_cost, min(hit.cost, MAX_COST))
        # The first distribution serves again unless it is too shallow, overwritten, or of the other null model.
        if hit_count and (max_cost > read.profile.budget or thresholds.max_p_value or not reports_markov):
            distribution = null_distribution(profile, costs, search.reported_null, max_cost, scratch.distribution)
            if not reports_markov:
                reported_log_likelihood = distribution.log_likelihood
        for hit in hits:
            hit.score = log_odds_score(hit.cost, reported_log_likelihood)
            hit.p_value = p_value(distribution, hit.cost)
            hit.own_score -= log_foreign_mass
            hit.marginal_score -= log_foreign_mass
            hit.unlisted_score -= log_foreign_mass
        written += hit_count
    return len(reads), written, edit_count


def search_short(search: ShortSearch, reads: NDArray[np.int64]) -> Found:
    """`reads` are indices of the inserts, none of which is called longer than MAX_SHORT_BASES."""
    scratch = _Scratch(distribution_scratch(profile_scratch()), candidate_scratch())
    limits = len(search.inserts.bounds), search.thresholds.max_loci, _MAX_READ_EDITS
    return run_search(lambda rest, found: _search(search, rest, found, scratch), reads, *limits)
