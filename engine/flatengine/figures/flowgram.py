"""One read's flows against the genome's, and the evidence in a single flow. Flows are shown numbered from 1."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.figures.alignment import Alignment
from flatengine.figures.description import Axis, Boxes, Figure, Line, Mark, Plot, Points, Texts
from flatengine.figures.marks import bars, run_words, strokes
from flatengine.figures.palette import BASE_INKS, Ink
from flatengine.figures.scales import Amounts, Linear, Named
from flatengine.matcher.evidence.explanation import Flowgram
from flatengine.reads.flows import FlowEvidence

_SURE = 0.95  # a call that is less probable is doubtful
_FLOWS_IN_VIEW = 90
_LENGTHS_IN_VIEW = 7
_COLUMNS_ON_PAPER = 85


def substituted_flows(flowgram: Flowgram) -> NDArray[np.int64]:
    """Flows beside a difference from the genome that no change of a run's length accounts for."""
    pairs = zip(flowgram.aligned_called, flowgram.aligned_matched, strict=True)
    differing = np.array([matched not in (called, " ") for called, matched in pairs], bool)
    flows = np.maximum.accumulate(np.maximum(flowgram.aligned_flows, 0))  # a missing base goes with the one before
    return np.setdiff1d(flows[differing], flowgram.changed)


def doubtful_flows(flowgram: Flowgram) -> NDArray[np.int64]:
    """Those that differ from the genome, and those of the insert whose signal leaves their length open."""
    insert = np.array(flowgram.parts.get("insert", ()), int)
    unsure = insert[flowgram.probabilities[insert, flowgram.called[insert]] < _SURE]
    return np.unique(np.concatenate([flowgram.changed, substituted_flows(flowgram), unsure]))


def telling_flow(flowgram: Flowgram) -> int:
    """The one to look at first."""
    insert = np.array(flowgram.parts.get("insert", (0,)))
    least_sure = insert[flowgram.probabilities[insert, flowgram.called[insert]].argmin()]
    return int(np.concatenate([flowgram.changed, substituted_flows(flowgram), [least_sure]])[0])


def flow_of_base(flowgram: Flowgram, base: int) -> int:
    """The flow that read the matched sequence's base of this index, or that of the nearest base before it."""
    columns = np.flatnonzero([letter not in "- " for letter in flowgram.aligned_matched])
    flows = np.maximum.accumulate(np.maximum(flowgram.aligned_flows, 0))
    return int(flows[columns[np.clip(base, 0, len(columns) - 1)]])


def first_span(flowgram: Flowgram, flow: int) -> tuple[float, float]:
    """All up to a little past the insert, if its letters can be read so; else the flows around `flow`."""
    last = min(flowgram.parts.get("insert", range(_FLOWS_IN_VIEW)).stop + 12, len(flowgram.bases))
    first = max(min(flow - _FLOWS_IN_VIEW // 2, last - _FLOWS_IN_VIEW), 0)
    return first + 0.5, min(first + _FLOWS_IN_VIEW, last) + 0.5


def flowgram_figure(flowgram: Flowgram, read: str, span: tuple[float, float], selected: int | None) -> Figure:
    """The tri-flowgram; for a read without a hit, its signals alone."""
    flows, held = np.arange(1, len(flowgram.bases) + 1), flowgram.matched >= 0
    x, in_view = Axis("", *span, Linear(whole=True, pattern="flow {}")), (flows >= span[0]) & (flows <= span[1])
    ideal = np.where(held, flowgram.matched, np.nan)
    top = max(np.nanmax([flowgram.signals[in_view], ideal[in_view]], initial=0), 2)
    plots = [_signal_plot(flowgram, x, top, selected)]
    if held.any():
        genome = Axis("Genome", 0, 1.05 * top, Linear(whole=True))
        plots.insert(0, Plot(x, genome, _bars_on_bands(flowgram, ideal, genome, selected)))
        plots.append(_difference_plot(flowgram, flowgram.signals - ideal, x, selected))
    caption = (
        "Top: the run lengths that the genome has here. Middle: the read's signals. Bottom: the signal less the "
        "genome's length; beyond ±0.5 the call is wrong."
    )
    reach = 0.5, len(flows) + 0.5
    return Figure("flowgram", read, caption, plots, _numbers(flowgram), tracks=True, reach=reach, pointer="flow")


def printed_flowgram(flowgram: Flowgram, alignment: Alignment, read: str, span: tuple[float, float]) -> Figure:
    """With the sequences beneath, which on screen have a place of their own."""
    columns = alignment.columns_around(round(sum(span) / 2), _COLUMNS_ON_PAPER)
    return replace(flowgram_figure(flowgram, read, span, None), footnote=alignment.plain(columns), aspect=0.7)


def _numbers(flowgram: Flowgram) -> pl.DataFrame:
    parts = np.full(len(flowgram.bases), "", object)
    for name, flows in flowgram.parts.items():
        parts[flows] = name
    columns = {
        "flow": np.arange(1, len(parts) + 1),
        "base": list(flowgram.bases),
        "part": parts.tolist(),
        "signal": flowgram.signals,
        "called length": flowgram.called,
        "genome's length": pl.Series(flowgram.matched).replace(-1, None),
    }
    longest = flowgram.called.max(initial=0) + 2
    probabilities = {
        f"P(length {n})": column.round(6) for n, column in enumerate(flowgram.probabilities.T[: longest + 1])
    }
    return pl.DataFrame(columns | probabilities)


def _trimmed_parts(flowgram: Flowgram) -> dict[str, range]:
    """What is not insert. That includes a flow at the insert's edge whose bases all turned out to be an adapter's."""
    insert, own = flowgram.parts.get("insert"), np.append(flowgram.aligned_flows, flowgram.changed)
    parts = {name.replace("'", "′"): flows for name, flows in flowgram.parts.items() if name != "insert"}
    if not (insert and len(own := own[own >= 0])):
        return parts
    ends, starts = {insert.start: own.min()}, {insert.stop: own.max() + 1}
    return {name: range(starts.get(p.start, p.start), ends.get(p.stop, p.stop)) for name, p in parts.items()}


def _bars_on_bands(flowgram: Flowgram, heights: FloatArray, y: Axis, selected: int | None) -> list[Mark]:
    """A bar for each flow, in front of the shading that runs through all three plots."""
    outside = np.array([(part.start, part.stop) for part in _trimmed_parts(flowgram).values()])
    left, right = outside.reshape(-1, 2).T + 0.5
    marks: list[Mark] = [Boxes(left + 0.08, right - 0.08, y.low, y.high, Ink.FAINT)]
    if len(changed := flowgram.changed + 1):
        marks.append(Boxes(changed - 0.5, changed + 0.5, y.low, y.high, Ink.HIGHLIGHT, "Changed flow"))
    bases, flows = np.array(list(flowgram.bases)), np.arange(1, len(heights) + 1)
    for base in "ACGT":
        own = (bases == base) & np.isfinite(heights)
        marks.append(bars(flows[own], heights[own], BASE_INKS[base], base, width=0.64))
    if selected is not None:
        marks.append(Boxes(selected + 0.5, selected + 1.5, y.low - 1, y.high + 1, Ink.MUTED, hollow=True))
    return marks


def _signal_plot(flowgram: Flowgram, x: Axis, top: float, selected: int | None) -> Plot:
    name = "Signal" if flowgram.evidence is FlowEvidence.SIGNALS else "Expected"
    y = Axis(name, -0.3 * top, 1.28 * top, Amounts(whole=True, largest=top))
    marks = _bars_on_bands(flowgram, flowgram.signals, y, selected)
    bases, flows, changed = np.array(list(flowgram.bases)), np.arange(1, len(flowgram.bases) + 1), flowgram.changed
    for base in "ACGT":
        own = flows[bases == base]
        marks.append(Texts(own, -0.15 * top, [base] * len(own), BASE_INKS[base], room=(1.15, np.inf)))
    for name, part in _trimmed_parts(flowgram).items():
        start, end = np.clip([part.start + 0.5, part.stop + 0.5], x.low, x.high)
        marks.append(Texts((start + end) / 2, 1.13 * top, [name], Ink.MUTED, room=(end - start, np.inf)))
    signals = flowgram.signals[changed]
    marks.append(Texts(changed + 1.5, 1.13 * top, [f"{signal:.2f}" for signal in signals], anchor="right", bold=True))
    return Plot(x, y, marks, height=1.7)


def _difference_plot(flowgram: Flowgram, differences: FloatArray, x: Axis, selected: int | None) -> Plot:
    reach = max(1.1 * float(np.nanmax(abs(differences))), 1.15)
    y, ends = Axis("Difference", -reach, reach, Linear(whole=True)), (0.5, len(differences) + 0.5)
    marks = _bars_on_bands(flowgram, differences, y, selected)
    halves = strokes([-0.5, 0.5], [-0.5, 0.5])
    marks.append(Line(np.tile(strokes(*ends), 2), halves, Ink.GREY, "Where the call changes", dashed=True, width=1))
    if len(others := substituted_flows(flowgram)):
        marks.append(Points(others + 1, 0.75 * reach, Ink.PURPLE, "Other difference", "diamond", 9))
    return Plot(x, y, marks, height=1.1)


def flow_figure(flowgram: Flowgram, flow: int) -> Figure:
    """The probability of each run length, from one flow's signal alone."""
    base, called, matched = flowgram.bases[flow], int(flowgram.called[flow]), int(flowgram.matched[flow])
    shortest = max(min(called, matched if matched >= 0 else called) - 2, 0)
    lengths = np.arange(shortest, max(called + 2, matched + 1, shortest + 4) + 1)
    if len(lengths) > _LENGTHS_IN_VIEW:  # their names would collide
        lengths = lengths[(abs(lengths - called) <= 2) | (lengths == matched)]
    probabilities = np.append(flowgram.probabilities[flow], np.zeros(lengths[-1] + 1))[lengths]
    coordinates = np.arange(len(lengths))
    roles = [" + ".join(["called"] * (n == called) + ["genome"] * (n == matched)) for n in lengths.tolist()]
    marks: list[Mark] = [
        bars(coordinates, 100 * probabilities, Ink.GREY, width=0.6),
        bars(coordinates[lengths == matched], 100 * probabilities[lengths == matched], BASE_INKS[base], width=0.6),
        Texts(
            coordinates, 100 * probabilities, [_percent(probability) for probability in probabilities], anchor="above"
        ),
        Texts(coordinates, 100 * probabilities + 9, roles, anchor="above", bold=True),
    ]
    x = Axis("Run length", -0.6, len(lengths) - 0.4, Named(names=tuple(run_words(base, n) for n in lengths.tolist())))
    plot = Plot(x, Axis("Probability", 0, 120, Amounts(pattern="{}%", largest=100)), marks)
    signal = f"Signal {flowgram.signals[flow]:.2f}: c" if flowgram.evidence is FlowEvidence.SIGNALS else "C"
    genome = f", genome {run_words(base, matched)}" if matched >= 0 else ""
    part = "".join(f" ({name})" for name, flows in _trimmed_parts(flowgram).items() if flow in flows)
    caption = f"{signal}alled {run_words(base, called)}{genome}{part}"
    numbers = pl.DataFrame({"run length": lengths, "probability": probabilities})
    return Figure(f"flow-{flow + 1}", f"Flow {flow + 1:,} ({base})", caption, [plot], numbers)


def _percent(probability: float) -> str:
    return "<0.1%" if probability < 0.001 else ">99.9%" if probability > 0.999 else f"{probability:.1%}"
