"""All that a read's flowgram is drawn from. It is fetched on a thread."""

from dataclasses import dataclass, replace
from typing import Any

from flatengine.figures.alignment import Alignment
from flatengine.figures.flowgram import flow_of_base
from flatengine.genome.locus import Locus
from flatengine.matcher.evidence.explanation import Flowgram, explain
from flatengine.project.opening import OpenRun
from flatengine.runs.matching.belief import belief
from flatengine.runs.matching.run import MatchRun

Row = dict[str, Any]


@dataclass(frozen=True)
class Shown:
    title: str
    flowgram: Flowgram
    alignment: Alignment
    belief: str  # why the hit is believed
    flow: int | None = None  # to open on, from 0; by default the most telling one


def shown_read(opened: OpenRun[MatchRun], read: Row, hit: Row | None) -> Shown:
    flowgram = explain(opened.run.stored, read["read_id"], hit)
    alignment = Alignment.of(flowgram, hit, opened.genome_with(hit["contig"], hit["reference"]) if hit else None)
    place = f"at {hit['contig']}:{hit['start']:,}-{hit['end']:,} ({hit['strand']})" if hit else f"({read['fate']})"
    why = belief(hit, opened.run.stored.hits_of(hit["read_id"]), flowgram) if hit else ""
    return Shown(f"{read['read']} {place}", flowgram, alignment, why)


def shown_at(opened: OpenRun[MatchRun], read_id: int, locus: Locus | None) -> Shown:
    """A matched read, at the flow that read a locus; if it has no hit there, at its best one."""
    hits = opened.run.stored.hits_of(read_id)
    if not (locus and len(there := hits.filter(locus.overlaps))):
        best = hits.row(0, named=True)
        return shown_read(opened, best, best)
    hit = there.row(0, named=True)
    shown, middle = shown_read(opened, hit, hit), (locus.start + locus.end) // 2
    base = middle - hit["start"] if hit["strand"] == "+" else hit["end"] - middle
    return replace(shown, flow=flow_of_base(shown.flowgram, base))
