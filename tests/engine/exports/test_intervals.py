import re
from urllib.parse import unquote

import polars as pl

from flatengine.core.jobs import finish
from flatengine.exports.intervals import write_junctions_gff3
from flatengine.exports.junction_bed import write_bed12

CONTIGS = ["#1", ">chr(2)/é~", "chr|3.1", "per%20cent"]
JUNCTIONS = pl.DataFrame({"contig": CONTIGS, "placed_reads": [3, 1_000, 1_001, 250_000]}).with_columns(
    start=101, end=200, strand=pl.lit("+"), probability=0.9, max_anchor=20, gene=pl.lit("a\x01;b=c,d&e\x7f")
)


def test_gff3_escapes_what_its_specification_says(tmp_path):
    finish(write_junctions_gff3(JUNCTIONS.lazy(), tmp_path / "j.gff3"))
    rows = [line.split("\t") for line in (tmp_path / "j.gff3").read_text(encoding="utf-8").splitlines()[1:]]
    assert [unquote(row[0]) for row in rows] == CONTIGS and rows[2][0] == "chr|3.1"
    assert all(re.fullmatch(r"([a-zA-Z0-9.:^*$@!+_?|-]|%[0-9A-F]{2})+", row[0]) for row in rows)
    attributes = dict(pair.split("=") for pair in rows[3][8].split(";"))
    assert (attributes["gene"], attributes["Name"]) == ("a%01%3Bb%3Dc%2Cd%26e%7F", "per%2520cent:101-200")


def test_bed_scores_end_at_a_thousand_and_names_keep_the_count(tmp_path):
    write_bed12(JUNCTIONS, tmp_path / "j.bed")
    rows = [line.split("\t")[3:5] for line in (tmp_path / "j.bed").read_text(encoding="utf-8").splitlines()[1:]]
    assert [score for _, score in rows] == ["3", "1000", "1000", "1000"]
    assert [name for name, _ in rows[1:]] == ["JUNC00000002", "JUNC00000003_x1001", "JUNC00000004_x250000"]
