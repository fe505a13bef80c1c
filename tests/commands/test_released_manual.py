"""The options and columns of FlatGUI 0.1.0's manual, written out. People's scripts rest on them, so none may go."""

import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

from flatgui.commands import _parser, run_command

RELEASED = Path(__file__).parents[1] / "released"

# A command at its shortest, and each option that may be added to it. `a|b` stands for each of those values.
OPTIONS = {
    "index genome.fa": "--index folder, --threads 1",
    "fit a.sff b.sff -o model.json": "--output m.json, --genome g.fa, --index folder, --flow-order TACG, --threads 1",
    "match genome.fa a.sff b.sff -o hits.tsv": """
        --output h.tsv|h.tsv.gz|h.csv|h.xlsx, --bam h.bam, --counts folder, --index folder, --threads 1,
        --reference a.fa --reference b.fa, --annotation a.gff3 --annotation b.bed,
        --adapter5 none|ATCGTAGGCACCTGAAA, --adapter3 none|NNNNTGGAATTCTCGG|'cug uag gca cca',
        --barcodes MID|RL|IonXpress|sheet.csv|none, --random-bases 4 4, --flow-order TACG, --model model.json,
        --min-length 18, --e-value 0.001, --null markov|paper, --all-loci, --keep all|exact|non-exact""",
    "place genome.fa a_1.fq a_2.fq -o placed.bam": """
        --output p.bam, --junctions j.tsv, --bed j.bed, --junction-counts j.csv, --gene-counts g.xlsx,
        --annotation genes.gtf, --index folder, --threads 1, --species human|mouse|fly|worm|arabidopsis|yeast,
        --prior none|expression|junctions|both, --min-junction-probability 0.5, --quality-offset 33|64,
        --compare SJ.out.tab, --tolerance 0|8, --confirm ests.fa""",
    "place genome.fa -o placed.bam": "--sample a a_1.fq a_2.fq --sample a b_1.fq b_2.fq --sample c c.fq",
    "export Leaves": "--output report.html, --read simulated_9, --locus AT1G29350|Chr1:100-900, --threads 1",
    "export Leaves hits -o good.xlsx": """
        --sample root, --figure-format svg|pdf|png, --verdict accepted|rejected|unsure|unreviewed,
        --where 'e_value < 0.01 and not exact', --sort e_value, --descending""",
}

LABELS = ["feature", "gene", "gene_name", "sense"]
LIBRARY = ["small.flower reads", "small.flower per million", "small.flower non-exact"]
INTRON = ["contig", "start", "end", "strand"]
HITS = [
    *("library", "read", "count", "reference", "contig", "start", "end", "strand", "score", "p_value", "e_value"),
    *("probability", "n_hits", "exact", "called", "matched", "changes", "cigar", "tail", *LABELS),
]
JUNCTIONS = [
    *(*INTRON, "motif", "probability", "unique_reads", "placed_reads", "max_anchor", "class", "gene", "gene_name"),
    *("expected_reads", "entropy", "left_anchor", "right_anchor"),
]
PAIRS = ["sample", "read", "fate", "loci", "probability", "contig", "start", "end"]
SMALL_RNA_COUNTS = {
    "sequence-counts": ["sequence", "length", "tail", "loci", "locus", *LABELS, *LIBRARY],
    "locus-counts": [
        *("locus", "reference", "contig", "start", "end", "reads", "unique_reads", "non_exact_reads", "sequences"),
        *("plus_share", "strand", *LABELS, "major_rna", "major_strand", "major_reads"),
        *("reads_shorter", *(f"reads_{length}" for length in range(18, 31)), "reads_longer", *LIBRARY),
    ],
    "feature-counts": ["id", *LABELS, *LIBRARY],
    "sequence-matrix": ["sequence", "small.flower"],
    "locus-matrix": ["locus", "small.flower"],
    "feature-matrix": ["id", "small.flower"],
}
FIGURE_NUMBERS = {
    "yield-per-library": ["library", "reads", "repetitive", "exact", "additional", "other"],
    "length-by-first-base": ["length", *(f"{unit}, 5′ {base}" for unit in ("reads", "sequences") for base in "UACG")],
    "classes-by-length": ["length", "miRNA", "exon", "intron", "none"],
}
RNA_SEQ_COUNTS = {"junction-counts": [*INTRON, "mutant"], "gene-counts": ["gene", "mutant"]}
EXPORTED = {
    "hits": [*HITS, "verdict", "note", "chosen_call"],
    "reads": ["library", "read", "count", "fate", "called", "n_hits"],
    "junctions": [*JUNCTIONS, "accepted", "verdict", "note"],
    "pairs": PAIRS,
    "multireads": PAIRS,
    **SMALL_RNA_COUNTS,
    **RNA_SEQ_COUNTS,
}


def command_lines():
    for command, options in OPTIONS.items():
        for option in options.split(","):
            name, _, values = option.strip().partition(" ")
            yield from (f"{command} {name} {value}" for value in values.split("|"))


def check_columns(name, expected):
    """New columns may come between them."""
    with Path(f"{name}.tsv").open(encoding="utf-8") as file:
        assert [column for column in file.readline().rstrip("\n").split("\t") if column in expected] == expected, name


def run(line):
    assert run_command(shlex.split(line)) == 0


@pytest.fixture(autouse=True)
def _among_the_released_files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


def test_its_options_parse():
    for line in command_lines():
        arguments = shlex.split(line)
        assert not _parser(arguments[0]).parse_known_args(arguments)[1], line


def test_the_tables_of_match():
    run(
        "match inputs/genome.fa inputs/small.sff.gz -o hits.tsv --counts . --barcodes inputs/barcodes.csv "
        "--annotation inputs/genes.gtf --annotation inputs/mirnas.gff3 --index index"
    )
    for name, expected in {"hits": HITS, **SMALL_RNA_COUNTS, **FIGURE_NUMBERS}.items():
        check_columns(name, expected)


def test_the_tables_of_place():
    Path("SJ.out.tab").write_text("chr1\t681\t770\t1\t1\t0\t12\t0\t30\n")
    run(
        "place inputs/genome.fa --sample mutant inputs/b_R1.fastq.gz inputs/b_R2.fastq.gz -o placed.bam --index index "
        "--junctions junctions.tsv --junction-counts junction-counts.tsv --gene-counts gene-counts.tsv "
        "--annotation inputs/genes.gtf --tolerance 2 --compare SJ.out.tab --confirm inputs/genome.fa"
    )
    compared = [*JUNCTIONS, "in_annotation", "in_other_list", "confirmed"]
    for name, expected in {"junctions": compared, **RNA_SEQ_COUNTS}.items():
        check_columns(name, expected)


def test_the_tables_of_export():
    for name, expected in EXPORTED.items():
        run(f"export Study {name} -o {name}.tsv")
        check_columns(name, expected)


@pytest.mark.parametrize(
    ("where", "condition"),
    [
        ("e_value < 0.01 and not exact", (pl.col("e_value") < 0.01) & ~pl.col("exact")),
        ("start between 100 and 200", pl.col("start").is_between(100, 200)),
        ("library in ('small.flower')", pl.col("library") == "small.flower"),
        ("score > avg(score) + 0.5", pl.col("score") > pl.col("score").mean() + 0.5),
    ],
)
def test_hits_are_chosen_by_a_condition(where, condition):
    run(f'export Study hits -o good.tsv --where "{where}" --sort e_value')
    expected = pl.read_csv("exported/hits.tsv.gz", separator="\t").filter(condition)["read"]
    assert sorted(pl.read_csv("good.tsv", separator="\t")["read"]) == sorted(expected) != []
