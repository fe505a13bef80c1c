"""What a search means, told from the genome, the annotation and the reads of the open runs."""

from collections.abc import Sequence

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.genome.locus import Locus, parse_locus
from flatengine.project.opening import OpenRun
from flatengine.project.search.target import Target, parse_sequence
from flatengine.runs.kind import Kind
from flatengine.runs.regions import find_region


def find(text: str, runs: Sequence[OpenRun]) -> tuple[Kind, Target]:
    """The first of the runs that knows the text, and what to show of it."""
    if not runs:
        raise FlatError("There is nothing to search yet. Add reads and a genome in the Data panel, and run a job.")
    for meaning in (_locus, _feature, _gene, _sequence, _read, _position, _family, _part_of_read):
        for opened in runs:
            if target := meaning(text, opened):
                return opened.run.kind, target
    raise FlatError(f"No locus, gene or read is called “{text[:100]}”. Write a locus like Chr1:1,000-2,000.")


def _locus(text: str, opened: OpenRun) -> Target | None:
    lengths = opened.run.contig_lengths()
    # A known RNA's name is no locus: its reads may be listed at its position in the genome instead.
    if not (locus := find_region(lengths, text)) or not (parse_locus(text) or opened.run.is_in_genome(locus.contig)):
        return None
    return Target(locus.widened(0, lengths[locus.contig]))


def _position(text: str, opened: OpenRun) -> Target | None:
    """Where there is only one contig, as in most viruses, its name may be left out."""
    lengths = opened.run.contig_lengths()
    if len(lengths) > 1 or not (typed := parse_locus(f"contig:{text}")):
        return None
    ((contig, length),) = lengths.items()
    return Target(Locus(contig, typed.start, min(typed.end, length))) if typed.start <= length else None


def _is_named(target: Target, opened: OpenRun) -> bool:
    """Whether the name is that of a feature that the run's reads lie in, or could have."""
    tables = opened.run.feature_tables()
    if tables and opened.annotation and target.is_family:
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
    return Target(Locus(gene["contig"], gene["start"], gene["end"]), gene["gene_name"], gene_id=gene["gene"])


def _sequence(text: str, opened: OpenRun) -> Target | None:
    sequence = parse_sequence(text)
    return Target(sequence=sequence) if sequence and opened.run.has_sequences else None


def _read(text: str, opened: OpenRun, whole_name: bool = True) -> Target | None:
    reads = opened.run.scan_fates()
    target = Target(read=text.lstrip("@>"), whole_name=whole_name)
    return target if reads.select("read").filter(target.names_read).head(1).collect().height else None


def _part_of_read(text: str, opened: OpenRun) -> Target | None:
    return _read(text, opened, whole_name=False)
