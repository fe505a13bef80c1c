import re
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import unquote

import fastexcel
import polars as pl
import pysam
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import finish
from flatengine.exports.catalogue import EXPORTS
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.samples.table import Lane, Sample
from flatengine.verdicts import HITS, JUNCTIONS, Verdict
from flatgui.commands import run_command
from flatresources import example

NOTE = "=1+1; <b>x</b>"


@pytest.fixture(scope="module")
def matched(tmp_path_factory, workers):
    """The example's small RNAs with one read rejected, one given another locus, and one given another call."""
    folder = tmp_path_factory.mktemp("matched")
    reads = folder / "<i>leaf.sff.gz"
    reads.write_bytes(example.SMALL_RNA_READS.read_bytes())
    settings = MatchSettings(example.GENOME, (reads,), annotations=(example.ANNOTATION,), index=folder / "index")
    with closing(Project.create(folder / "<b>x")) as project:
        used = [project.inputs.add(reads, Role.FLOWS), project.inputs.add(example.GENOME, Role.GENOME)]
        run = finish(
            project.runs.record(
                Kind.MATCH, lambda draft: match(settings, workers, draft), "flatgui", {item.path: item for item in used}
            )
        )
        hits = StoredMatch(run.folder).hits().collect()
        single = hits.filter(n_hits=1, exact=False)
        multiread = hits.filter(read_id=hits.filter(n_hits=2)["read_id"][0])
        project.review.judge(HITS, single[0], Verdict.REJECTED)
        project.review.annotate(HITS, single[1], NOTE)
        project.review.choose_call(single[2], "ACGTACGTACGTACGTACGT")
        project.review.choose_locus(multiread, 1)
        return SimpleNamespace(project=project, hits=hits, single=single, multiread=multiread, reads=reads)


@pytest.fixture(scope="module")
def placed(tmp_path_factory, workers):
    """The example's pairs, with the best-supported junction rejected."""
    folder = tmp_path_factory.mktemp("placed")
    samples = (Sample("=root", (Lane(*example.RNA_SEQ_READS),)),)
    settings = PlaceSettings(example.GENOME, samples, example.ANNOTATION, folder / "index")
    with closing(Project.create(folder / "Roots")) as project:
        used = [
            project.inputs.add(example.GENOME, Role.GENOME),
            project.inputs.add(example.ANNOTATION, Role.ANNOTATION),
        ]
        run = finish(
            project.runs.record(
                Kind.PLACE, lambda draft: place(settings, workers, draft), "flatgui", {item.path: item for item in used}
            )
        )
        junctions = StoredPlacement(run.folder).junctions().filter("accepted").sort("placed_reads", descending=True)
        project.review.judge(JUNCTIONS, junctions[0], Verdict.REJECTED)
        return SimpleNamespace(project=project, rejected=junctions.row(0, named=True), junctions=junctions)


@pytest.fixture
def export(tmp_path):
    def run(case, name, *options):
        assert run_command(["export", str(case.project.path), *options, "-o", str(tmp_path / name)]) == 0
        return tmp_path / name

    return run


def read_table(path):
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


def test_tables_keep_rejected_hits_and_mark_them(matched, export):
    table = read_table(export(matched, "hits.tsv"))
    assert table["read"].to_list() == matched.hits["read"].to_list()
    assert dict(table["verdict"].drop_nulls().value_counts().rows()) == {"rejected": 3, "accepted": 1}
    assert table.drop_nulls("note").select("read", "note").rows() == [(matched.single["read"][1], NOTE)]
    book = fastexcel.read_excel(export(matched, "marked.xlsx", "--verdict", "rejected", "--verdict", "accepted"))
    assert (book.load_sheet("Table").height, book.sheet_names) == (4, ["Table", "About"])


def test_rows_are_chosen_as_on_screen(matched, export):
    options = "--where", "not exact and strand = '-'", "--sort", "start", "--descending"
    starts = matched.hits.filter(exact=False, strand="-")["start"].sort(descending=True).to_list()
    assert read_table(export(matched, "some.tsv", *options))["start"].to_list() == starts
    bed = export(matched, "some.bed", "--verdict", "accepted", "--verdict", "rejected").read_text()
    hit = matched.multiread.row(1, named=True)
    assert bed.split() == [hit["contig"], str(hit["start"] - 1), str(hit["end"]), hit["read"], "1000", hit["strand"]]


def test_gff3_escapes_notes(matched, export):
    first, *lines = export(matched, "hits.gff3").read_text().splitlines()
    attributes = [dict(pair.split("=") for pair in line.split("\t")[8].split(";")) for line in lines]
    assert (first, len({each["ID"] for each in attributes})) == ("##gff-version 3", len(matched.hits) - 3)
    assert [unquote(each["Note"]) for each in attributes if "Note" in each] == [NOTE]


def test_bam_aligns_each_call_to_the_genome(matched, export):
    contigs = {entry.name: entry.sequence.upper() for entry in pysam.FastxFile(str(example.GENOME))}
    hits = {(hit["read"], hit["contig"], hit["start"] - 1, hit["strand"]): hit for hit in matched.hits.to_dicts()}
    records = list(pysam.AlignmentFile(export(matched, "hits.bam")).fetch())
    assert len(records) == len(hits) - 3
    for record in records:
        hit = hits[record.query_name, record.reference_name, record.reference_start, "+-"[record.is_reverse]]
        assert (record.get_forward_sequence(), record.reference_end) == (hit["called"], hit["end"])
        genome = contigs[hit["contig"]]
        assert hit["matched"] == (reverse_complement if record.is_reverse else str)(genome[record.pos : hit["end"]])
        if "base" not in (hit["changes"] or "") and "N" not in hit["called"] and record.cigarstring.count("M") == 2:
            assert all(record.query_sequence[at] == genome[place] for at, place in record.get_aligned_pairs(True))
    primaries = [record.query_name for record in records if not record.is_secondary]
    assert len(primaries) == len(set(primaries)) == matched.hits["read"].n_unique() - 2
    (chosen,) = (record for record in records if record.has_tag("XV"))
    assert (chosen.get_tag("NH"), chosen.mapping_quality, chosen.is_secondary) == (1, 60, False)


def test_corrected_reads_follow_the_review(matched, export):
    reads = {entry.name: entry.sequence for entry in pysam.FastxFile(str(export(matched, "corrected-reads.fa")))}
    rejected, plain, chosen = matched.single[:3].to_dicts()
    assert (reads[plain["read"]], reads[chosen["read"]]) == (plain["matched"], "ACGTACGTACGTACGTACGT")
    assert rejected["read"] not in reads
    collapsed = pysam.FastxFile(str(export(matched, "collapsed-reads.fasta")))
    counts = {entry.sequence: int(entry.name.split("_x")[1]) for entry in collapsed}
    assert counts == dict(pl.Series(reads.values()).value_counts().rows())


@pytest.mark.parametrize("unit", ["sequence", "locus", "feature"])
def test_counts_leave_rejected_reads_out(matched, export, unit):
    standing = matched.hits["read_id"].n_unique() - 2
    assert read_table(export(matched, f"{unit}-matrix.tsv"))[:, 1].sum() == standing
    assert read_table(export(matched, f"{unit}-counts.tsv")).select("^.* reads$").sum().item() == standing


@pytest.mark.parametrize("ending", ["tsv", "xlsx", "bed", "gff3", "bam", "fasta"])
def test_no_rows_make_a_file_without_any(matched, export, ending):
    assert export(matched, f"none.{ending}", "--verdict", "unsure").stat().st_size < 8_000


def test_every_read_is_listed(matched, export):
    reads = read_table(export(matched, "reads.tsv"))
    assert (len(reads), reads["n_hits"].sum()) == (6_000, len(matched.hits) - 3)


def test_the_report_stands_alone_and_keeps_names_as_text(matched, export):
    page = export(matched, "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "<i>" not in page and "&lt;b&gt;x" in page and "&lt;i&gt;leaf" in page
    assert page.count("<svg") >= 4
    assert not re.search(r'<script|<link|src=|href="[^#]', page)
    assert re.search(r"<td>Rejected</td><td[^>]*>3<", page)
    assert f"Reads were matched against {example.GENOME.name}" in page


def test_figures_come_with_their_numbers(matched, export):
    folder = export(matched, "figures", "--figure-format", "pdf")
    assert len(list(folder.glob("*.pdf"))) == len(list(folder.glob("*.numbers.tsv"))) >= 4


def test_one_read_is_drawn_at_its_hit(matched, export):
    hit = matched.single.row(1, named=True)
    numbers = read_table(export(matched, "read.svg", "--read", hit["read"]).with_suffix(".numbers.tsv"))
    assert hit["matched"] in "".join(
        base * length for base, length in numbers.select("base", "genome's length").drop_nulls().rows()
    )


def test_without_an_output_the_exports_are_listed(matched, capsys):
    assert run_command(["export", str(matched.project.path.parent)]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == [name for name, each in EXPORTS.items() if each.kind != Kind.PLACE]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["junctions", "-o", "j.tsv"], "has no finished place run"),
        (["hits", "-o", "hits.docx"], "must end in .tsv, .csv"),
        (["-o", "hits.tsv", "--where", "evalue < 1"], "The columns are"),
        (["-o", "hits.tsv", "--where", "start <"], "cannot be applied"),
        (["-o", "report.html", "--sort", "start"], "apply only to"),
        (["-o", "gone/hits.tsv"], "its folder does not exist"),
        (["-o", "r.svg", "--read", "nobody"], "No reads are named nobody"),
        (["-o", "something"], "say what to export"),
    ],
)
def test_mistakes_get_a_sentence(matched, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert run_command(["export", str(matched.project.path), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(matched, tmp_path, capsys):
    (tmp_path / "hits.tsv").hardlink_to(matched.reads)
    assert run_command(["export", str(matched.project.path), "-o", str(tmp_path / "hits.tsv")]) == 1
    assert "is an input" in capsys.readouterr().err


def test_a_rejected_junction_is_only_in_the_table(placed, export):
    where, count = {name: placed.rejected[name] for name in JUNCTIONS.columns}, len(placed.junctions)
    table = read_table(export(placed, "junctions.tsv"))
    assert len(table) == count
    marked = table.filter(**where).select("verdict", "accepted", "placed_reads")
    assert marked.rows() == [("rejected", False, placed.rejected["placed_reads"])]
    for name in ("junctions.bed", "junctions.gff3"):
        assert len(export(placed, name).read_text().splitlines()[1:]) == count - 1
    counts = read_table(export(placed, "junction-counts.tsv"))
    assert (counts.columns[-1], counts.filter(**where).height) == ("=root", 0)
    with pysam.AlignmentFile(export(placed, "placements.bam")) as file:
        assert (where["start"] - 1, where["end"]) not in file.find_introns(file.fetch(where["contig"]))
        assert file.mapped + file.unmapped == 2 * len(read_table(export(placed, "pairs.tsv")))


def test_counts_multireads_and_report_of_a_placement(placed, export):
    assert read_table(export(placed, "gene-counts.tsv"))["=root"].sum() > 2_500
    assert read_table(export(placed, "multireads.tsv"))["loci"].min() == 2
    page = export(placed, "report.html").read_text(encoding="utf-8")
    assert f"called {len(placed.junctions):,} junctions; {len(placed.junctions) - 1:,} stand" in page


def test_a_gene_is_drawn_without_its_rejected_junction(placed, export):
    figure = export(placed, "gene.png", "--locus", placed.rejected["gene"])
    drawn = read_table(figure.with_suffix(".numbers.tsv")).select("start", "end").rows()
    assert drawn and (placed.rejected["start"], placed.rejected["end"]) not in drawn


def test_a_file_named_coverage_gets_either_runs_coverage(matched, placed, export):
    for case in (matched, placed):
        table = read_table(export(case, "coverage.tsv"))
        assert table.columns[:4] == ["sample", "reference", "contig", "length"] and table["breadth"].max() > 0
