"""What a user types to find something: a locus, a gene, a read's name or a sequence."""

import re
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from flatengine.genome.locus import Locus


@dataclass(frozen=True)
class Target:
    """What a panel is asked to show. A search sets one of locus (perhaps with gene), name, read and sequence."""

    locus: Locus | None = None
    gene: str = ""
    read: str = ""  # a name, or part of one
    sequence: str = ""  # capital ACGT
    library: str = ""
    exact: bool | None = None  # only the exact, or only the non-exact hits
    difference: str = ""  # only the hits that differ from the genome in this way, such as "tail"
    whole_name: bool = False  # `read` is a read's full name, so read_5 does not stand for read_50
    name: str = ""  # of a feature or a known RNA, or of a family of them, such as miR156
    is_family: bool = False
    gene_id: str = ""
    job: str = ""  # set by a link from a table of this job, where a search leaves it empty

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "Target":
        """From `asdict`."""
        return replace(cls(**saved), locus=Locus(**saved["locus"]) if saved["locus"] else None)

    @property
    def view(self) -> Locus | None:
        """A gene has a little room on either side."""
        return self.locus and self.locus.widened((self.locus.end - self.locus.start) // 30 + 10 if self.gene else 0)

    @property
    def has_row(self) -> pl.Expr:
        """For rows with a range and a `gene`: those in the locus. Of a gene, not its neighbours', and of those without
        any gene not one that merely spans it."""
        if not (self.locus and self.gene_id):
            return self.locus.overlaps if self.locus else pl.lit(True)
        ends_there = pl.any_horizontal(pl.col("start", "end").is_between(self.locus.start, self.locus.end))
        return self.locus.overlaps & (pl.col("gene").cast(pl.String) == self.gene_id).fill_null(ends_there)

    @property
    def names_feature(self) -> pl.Expr:
        """For columns `gene`, `gene_name` and `contig`, or those of them that a table has."""
        names = pl.col("^(gene|gene_name|contig)$").cast(pl.String)
        pattern = _family_pattern(self.name) if self.is_family else f"(^|[/,;|]){pl.escape_regex(self.name)}($|[/,;|])"
        return pl.any_horizontal(names.str.contains(pattern))

    @property
    def names_read(self) -> pl.Expr:
        return pl.col("read") == self.read if self.whole_name else pl.col("read").str.contains(self.read, literal=True)


def _family_pattern(name: str) -> str:
    """Whole words and numbers, however they are joined: mir-156 is in ath-miR156a-5p, and not in miR1561."""
    parts = re.findall(r"\d+|[^\W\d_]+", name)
    end = r"\D" if parts[-1].isdigit() else r"\P{L}"
    return rf"(?i)(^|[\W_]){'[-_ .]?'.join(parts)}($|{end})"


def parse_sequence(text: str) -> str:
    """Empty unless the text is at least six bases."""
    bases = "".join(text.split()).upper().replace("U", "T")
    return bases if re.fullmatch("[ACGT]{6,}", bases) else ""
