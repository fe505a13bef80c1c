"""Why a hit is believed, or not, in a few sentences."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from flatengine.core.words import counted
from flatengine.matcher.evidence.explanation import Flowgram
from flatengine.matcher.stored.likeness import LOW_ALIGNED_SHARE, LOW_IDENTITY
from flatengine.runs.matching.hit_review import KNOWN_RNAS, MIN_MENTIONED

_LARGE_NUMBERS = ((1e9, "billion"), (1e6, "million"))
_MAX_ODDS = 1e12  # that are spelt out
_MIN_ODDS = 1.5  # that are worth a mention


def _roughly(number: float) -> str:
    if number >= _MAX_ODDS:
        return "over a trillion"
    number = float(f"{number:.2g}")
    return next((f"{number / size:g} {word}" for size, word in _LARGE_NUMBERS if number >= size), f"{number:,g}")


def _signals(flowgram: Flowgram) -> str:
    """What the changed flows say by themselves."""
    if not len(flows := flowgram.changed):
        return ""
    probabilities, matched = flowgram.probabilities[flows], flowgram.matched[flows]
    odds = 1.0
    for own, called, length in zip(probabilities, flowgram.called[flows], matched, strict=True):
        odds *= float(own[called]) / max(float(own[length]) if length < len(own) else 0, 1 / _MAX_ODDS)
    subject = "this signal" if len(flows) == 1 else f"the {len(flows)} changed signals"
    if odds < _MIN_ODDS:
        return f"The genome's reading fits {subject} about as well as the call."
    return f"Alone, {subject} favour{'s' * (len(flows) == 1)} the call, {_roughly(odds)} to 1."


def _changes_only_ends(flowgram: Flowgram) -> bool:
    flows = flowgram.aligned_flows[flowgram.aligned_flows >= 0]
    changed = flowgram.changed
    return bool(len(changed) and len(flows) and ((changed <= flows.min()) | (changed >= flows.max())).all())


def _probability(value: float) -> str:
    return "over 99.9%" if value > 0.999 else "under 0.1%" if value < 0.001 else f"{value:.1%}"


def _poor_likeness(hit: Mapping[str, Any]) -> str:
    if round(hit["aligned_share"], 4) >= LOW_ALIGNED_SHARE and round(hit["identity"], 4) >= LOW_IDENTITY:
        return ""
    bases = len(hit["called"])
    return (
        f"Of its {bases:,} bases, {round(hit['aligned_share'] * bases):,} align, at {hit['identity']:.1%} identity, "
        "so the read may be from a relative of this sequence."
    )


def belief(hit: Mapping[str, Any], read_hits: pl.DataFrame, flowgram: Flowgram) -> str:
    """`read_hits` are all those of the hit's read."""
    chance = (
        f"only one random read in {_roughly(1 / max(hit['e_value'], 1 / _MAX_ODDS))} would match this well"
        if hit["e_value"] < 1 / _MIN_ODDS
        else "a random read could match as well"
    )
    if hit["exact"]:
        fit = f"The read matches as called, and {chance}."
    elif _changes_only_ends(flowgram):
        fit = f"{chance.capitalize()}, but at its end the genome may fit more than one length."
    elif read_hits["exact"].any():
        fit = f"The read also has an exact hit, though {chance}."
    else:
        fit = f"The read has no exact hit, and {chance}."
    sentences = [_poor_likeness(hit), _signals(flowgram), fit]
    if not hit["exact"] and (hit["exact_reads"] or 0) > 1:
        sentences.append(f"The genome's sequence was also read exactly {counted(hit['exact_reads'], 'time')}.")
    elif not hit["exact"] and hit.get("feature") in KNOWN_RNAS:
        sentences.append(f"It lies in a known {hit['feature']}.")
    is_same = pl.col("matched") == hit["matched"]
    same, others = (read_hits.filter(each)["probability"] for each in (is_same, ~is_same))
    if others.sum() >= MIN_MENTIONED:
        sentences.append(f"Its hits with another sequence have {others.sum():.0%}.")
    own, correction = float(same.sum()), hit["correction_probability"]
    if correction is None:
        sentences.append(f"In all, this sequence is {_probability(own)} probable.")
    elif correction < own - MIN_MENTIONED:
        sentences.append(f"The match is {_probability(own)} probable, and the correction {_probability(correction)}:")
        sentences.append("an end may be longer or shorter, or the sample may truly differ.")
    else:
        sentences.append(f"In all, the correction is {_probability(correction)} probable.")
    return " ".join(filter(None, sentences))
