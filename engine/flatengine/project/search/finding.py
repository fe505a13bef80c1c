"""What a search means, told from the genome, the annotation and the reads of the open runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from flatengine.core.errors import FileError, FlatError
from flatengine.genome.locus import LAST_POSITION, Locus, parse_locus
from flatengine.genome.names import contig_lengths, reconcile
from flatengine.project.results import OpenRun
from flatengine.project.search.target import Target, parse_sequence
from flatengine.runs.kind import Kind

if TYPE_CHECKING:
    from flatengine.genome.index import Genome


def find(text: str, runs: Sequence[OpenRun]) -> tuple[Kind, Target]:
    """The first of the runs that knows the text, and what to show of it."""
    if not runs:
        raise FlatError("There is nothing to search yet. Add reads and a genome in the Data panel, and run a job.")
    for meaning in (_locus, _feature, _gene, _sequence, _read, _family, _part_of_read):
        for opened in runs:
            if target := meaning(text, opened):
                return opened.run.kind, target
    raise FlatError(f"No locus, gene or read is called “{text[:100]}”. Write a locus like Chr1:1,000-2,000.")


def _locus(text: str, opened: OpenRun) -> Target | None:
    # A known RNA's name is no locus: its reads may be listed at its place in the genome instead.
    for locus, references in ((Locus(text, 1, LAST_POSITION), ()), (parse_locus(text), opened.references)):
        if locus and (found := _on_contig(locus, [*filter(None, (opened.genome, *references))])):
            return Target(found)
    # Without the genome a name cannot be checked, and the results are searched for it as it is.
    return Target(typed) if not opened.genome and (typed := parse_locus(text)) else None


def _on_contig(locus: Locus, genomes: "list[Genome]") -> Locus | None:
    """A contig of just that name goes before one that is spelt alike."""
    for genome in sorted(genomes, key=lambda genome: locus.contig not in genome.numbers):
        lengths = contig_lengths(genome)
        if contig := _contig(locus.contig, lengths):
            return Locus(contig, min(locus.start, lengths[contig]), min(locus.end, lengths[contig]))
    return None


def _contig(name: str, lengths: dict[str, int]) -> str | None:
    try:
        return name if name in lengths else reconcile(Path(), {name: None}, lengths).names.get(name)
    except FileError:
        return None


def _is_named(target: Target, opened: OpenRun) -> bool:
    """Whether the name is that of something that a matching run's reads lie in, or could have."""
    if opened.run.kind != Kind.MATCH:
        return False
    contigs = opened.results.contigs().filter(pl.col("reference") != opened.results.genome_reference)
    tables = [contigs.lazy(), opened.results.hits()]
    if opened.annotation and target.is_family:
        tables.insert(0, opened.annotation.transcripts.lazy().select("gene_name"))
    return any(table.filter(target.names_feature).head(1).collect().height for table in tables)


def _genes(text: str, opened: OpenRun) -> tuple[pl.DataFrame, bool]:
    """The genes that the text may mean, and whether it is their very ID or name."""
    if not opened.annotation:
        return pl.DataFrame(), False
    genes = opened.annotation.find(text)
    exact = genes.filter(pl.any_horizontal(pl.col("gene", "gene_name") == text))
    return (exact, True) if len(exact) else (genes, False)


def _feature(text: str, opened: OpenRun) -> Target | None:
    """A name that is not simply one gene's. Its letter case tells a mature miRNA from its hairpin."""
    genes, is_exact = _genes(text, opened)
    if len(genes) == 1 and is_exact:
        return None
    return target if _is_named(target := Target(name=text), opened) else None


def _family(text: str, opened: OpenRun) -> Target | None:
    target = Target(name=text, is_family=True)
    return target if any(map(str.isalpha, text)) and _is_named(target, opened) else None


def _gene(text: str, opened: OpenRun) -> Target | None:
    if (genes := _genes(text, opened)[0]).is_empty():
        return None
    if len(genes) > 1 and (family := _family(text, opened)):
        return family
    gene = genes.row(0, named=True)
    return Target(Locus(gene["contig"], gene["start"], gene["end"]), gene["gene_name"])


def _sequence(text: str, opened: OpenRun) -> Target | None:
    sequence = parse_sequence(text)
    return Target(sequence=sequence) if sequence and opened.run.kind == Kind.MATCH else None


def _read(text: str, opened: OpenRun, whole_name: bool = True) -> Target | None:
    reads = opened.results.reads() if opened.run.kind == Kind.MATCH else opened.results.pairs()
    target = Target(read=text.lstrip("@>"), whole_name=whole_name)
    return target if reads.select("read").filter(target.names_read).head(1).collect().height else None


def _part_of_read(text: str, opened: OpenRun) -> Target | None:
    return _read(text, opened, whole_name=False)
