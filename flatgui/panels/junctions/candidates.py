"""A pair's candidates side by side, with each term of their likelihoods and priors."""

import re
from typing import Any

import numpy as np
import polars as pl
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from flatengine.core.words import counted
from flatengine.figures.palette import Ink
from flatengine.placer.inference.posterior import TIE_RATIO
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.review_list import Members, themselves
from flatengine.verdicts import PLACEMENTS, Verdict
from flatgui.panels.formats import probability_text
from flatgui.widgets.basic import Button, tooltip
from flatgui.widgets.cards import Card
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import TableExport
from flatgui.widgets.theme import colour, colours
from flatgui.workspace.workspace import Workspace

_MAX_SHOWN = 40
_LOG = " A natural logarithm: higher is likelier."
_ALIGNMENT = (
    Column("genes", "Gene", "The annotated gene whose exons each mate overlaps most."),
    Column("contigs", "Contig"),
    Column("locus", "First mate", "Where the first mate, or a single read, lies."),
    Column("mate_locus", "Second mate", "Where the second mate lies."),
    Column("introns", "Introns", "The lengths of the introns inside the reads."),
    Column("insert_size", "Insert size", "The length of the fragment that this candidate implies."),
    Column("mismatches", "Mismatches", "Bases of both reads that differ from the genome."),
)
_LIKELIHOOD = (
    Column("bases", "Bases", "How well the bases agree with the genome, by their qualities." + _LOG, ".1f"),
    Column("intron_lengths", "Intron lengths", "How usual the introns' lengths are." + _LOG, ".1f"),
    Column("splice_sites", "Splice sites", "How much the introns' ends look like splice sites." + _LOG, ".1f"),
    Column("mate_gap", "Mate gap", "How usual the gap between the mates is, introns allowed for." + _LOG, ".1f"),
)
_PRIORS = (
    Column("expression", "Expression", "The prior of model 2: how much the locus is expressed." + _LOG, ".1f"),
    Column(
        "junction_frequency",
        "Junction frequency",
        "The prior of model 3: how often reads take its junctions." + _LOG,
        ".1f",
    ),
)
_TERMS = (*_LIKELIHOOD, *_PRIORS)
_MODELS = (
    Column("model_1", "1: no prior", "From the log-likelihood alone.", probability_text),
    Column("model_2", "2: with expression", "From the log-likelihood and the locus's expression.", probability_text),
    Column(
        "model_3",
        "3: with junction frequency",
        "From the log-likelihood and the frequency of its junctions.",
        probability_text,
    ),
    Column("both", "With both", "From the log-likelihood and both priors. This is the default.", probability_text),
)
_ROWS = (
    Column("choice", "", "Click to put the pair at another candidate. Counts and exports follow."),
    *_ALIGNMENT,
    Column("", "Log-likelihood", "How well the pair fits there, in terms that are added up. The best is bold."),
    *_LIKELIHOOD,
    Column("", "Log-prior", "What the other reads tell of the place. Each model adds its own to the log-likelihood."),
    *_PRIORS,
    Column("", "Probability by model", "The probability that the pair came from each candidate."),
    *_MODELS,
)


class CandidatesCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        self._candidates = pl.DataFrame()
        self._pair: dict[str, Any] = {}
        self._members: Members = themselves
        self.grid = QTableWidget(len(_ROWS), 0)
        super().__init__(workspace, self.grid, "junctions")
        self.release = Button("Let the model choose", lambda: self._choose(None), "link")
        self.tools.addWidget(self.release)
        self.release.hide()
        self.grid.setShowGrid(False)
        self.grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.grid.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.grid.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.grid.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.grid.setStyleSheet("QHeaderView::section { border: none; padding: 0 12px; font-weight: normal }")
        self.grid.horizontalHeader().hide()
        self.grid.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        self.grid.cellClicked.connect(self._clicked)
        self.grid.cellActivated.connect(lambda _, number: self._clicked(0, number))

    def show_pair(self, run: PlaceRun, pair: dict[str, Any], members: Members) -> None:
        """`members` gives the identical pairs that share its row."""

        def load() -> tuple[pl.DataFrame, dict[str, Any]]:
            places = run.stored.multiread_places(np.array([pair["pair_id"]]))
            return _described(run.candidates(pair["pair_id"])), places.row(0, named=True)

        def loaded(found: tuple[pl.DataFrame, dict[str, Any]]) -> None:
            (self._candidates, self._pair), self._members = found, members
            self._fill()

        self.request(load, loaded)

    def exports(self) -> list[TableExport]:
        candidates = self._candidates.drop("choice", strict=False)
        return [TableExport("The pair's candidates", candidates.lazy)] if self.grid.isVisibleTo(self) else []

    def say(self, title: str, advice: str) -> None:
        self.release.hide()
        super().say(title, advice)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._pair and self.grid.isVisibleTo(self):
            self._fill()
        super().changeEvent(event)

    def _fill(self) -> None:
        candidates, pair = self._candidates, self._pair
        own = bool(
            len(self.workspace.verdicts.keys(PLACEMENTS, "choice").filter(sample=pair["sample"], read=pair["read"]))
        )
        self.release.setVisible(own)
        self.show_body(f"{pair['read']}: {_verdict(candidates, own)}")
        shown = candidates.head(_MAX_SHOWN)
        self.grid.setColumnCount(len(shown))
        self.grid.setRowHidden(_ROWS.index(_ALIGNMENT[0]), not shown["genes"].str.len_bytes().sum())
        for row, line in enumerate(_ROWS):
            heading = QTableWidgetItem(f"   {line.title}" if line.name else line.title.upper())
            heading.setToolTip(tooltip(line.tip))
            self.grid.setVerticalHeaderItem(row, heading)
            for number, item in enumerate(_cells(line, shown)):
                self.grid.setItem(row, number, item)
        width = max(self.grid.sizeHintForColumn(number) for number in range(len(shown))) if len(shown) else 0
        self.grid.horizontalHeader().setDefaultSectionSize(max(width + 16, 120))

    def _clicked(self, row: int, number: int) -> None:
        if row == 0 and not self._candidates["chosen"][number]:
            self._choose(self._candidates["place"][number])

    def _choose(self, place: str | None) -> None:
        """The two loci of the pair's row are those of the identical pairs too; any other is its own."""
        pair, members = self._pair, self._members
        verdicts = {pair["place"]: Verdict.ACCEPTED, pair["other_place"]: Verdict.REJECTED, None: None}
        if place in verdicts:
            self.workspace.review(
                lambda review: review.judge(PLACEMENTS, members(pl.DataFrame([pair])), verdicts[place])
            )
        else:
            self.workspace.review(lambda review: review.choose_placement(pair["sample"], pair["read"], place))


def _described(candidates: pl.DataFrame) -> pl.DataFrame:
    rows = list(candidates.iter_rows(named=True))
    introns = [re.findall(r"(\d+)N", f"{row['cigar']} {row['mate_cigar']}") for row in rows]
    return candidates.with_columns(
        choice=pl.Series(["✓ In use" if row["chosen"] else "Use this one" for row in rows], dtype=pl.String),
        genes=_of_both_mates("gene_name"),
        contigs=_of_both_mates("contig"),
        locus=pl.Series([_locus(row, "") for row in rows], dtype=pl.String),
        mate_locus=pl.Series([_locus(row, "mate_") for row in rows], dtype=pl.String),
        introns=pl.Series([" + ".join(f"{int(n):,}" for n in dict.fromkeys(each)) or "none" for each in introns]),
    )


def _of_both_mates(name: str) -> pl.Expr:
    return pl.concat_list(name, f"mate_{name}").list.drop_nulls().list.unique(maintain_order=True).list.join(", ")


def _locus(row: dict[str, Any], prefix: str) -> str:
    return f"{row[prefix + 'start']:,}-{row[prefix + 'end']:,}" if row[prefix + "contig"] else "–"


def _leaders(probabilities: pl.Series) -> pl.Series:
    return probabilities >= TIE_RATIO * probabilities.to_numpy().max(initial=0)


def _verdict(candidates: pl.DataFrame, own: bool) -> str:
    amount = counted(len(candidates), "candidate")
    amount += f" (the first {_MAX_SHOWN} are shown)" if len(candidates) > _MAX_SHOWN else ""
    if candidates.is_empty():
        return "no place was found"
    if own:
        return f"{amount}, and you chose one"
    tied = _leaders(candidates["probability"]).sum()
    return f"{amount}. {tied} tie, so the one in use is arbitrary" if tied > 1 else amount


def _font(bold: bool) -> QFont:
    font = QFont()
    font.setBold(bold)
    return font


def _cells(line: Column, candidates: pl.DataFrame) -> list[QTableWidgetItem]:
    values = candidates[line.name].to_list() if line.name else [None] * len(candidates)
    texts = [line.text(value) for value in values]
    best = [False] * len(values)
    if line in _MODELS:
        best = _leaders(candidates[line.name]).to_list()
        texts = [f"{text}  tie" if leads and sum(best) > 1 else text for text, leads in zip(texts, best, strict=True)]
    elif line in _TERMS and len(set(texts)) > 1:
        best = [text == line.text(candidates[line.name].max()) for text in texts]
    items = []
    for text, leads, chosen in zip(texts, best, candidates["chosen"], strict=True):
        items.append(item := QTableWidgetItem(text.replace("-", "−") if line in _TERMS else text))
        item.setFont(_font(bold=leads or line.name == "choice"))
        item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        item.setForeground(QColor(colours().accent) if line.name == "choice" and not chosen else colour(Ink.TEXT))
        if chosen:
            item.setBackground(QColor(colours().selection))
    return items
