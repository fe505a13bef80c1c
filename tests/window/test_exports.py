"""What the Export dialog writes of the rows on screen, after a review."""

import polars as pl
import pysam

from tests.window.driving import export, open_panel, press, search, wait_until


def introns(path):
    """Of all samples' files."""
    found, mapped = set(), 0
    for own in path.parent.glob(f"{path.stem}.*.bam"):
        with pysam.AlignmentFile(own) as file:
            found, mapped = found | set(file.find_introns(file)), mapped + file.mapped
    return found, mapped


def test_a_rejected_junction_leaves_bed_and_bam_and_its_reads_stay(example_window, monkeypatch, tmp_path):
    table = open_panel(example_window, "Junctions").table
    table.select(pl.col("unique_reads") > 10)
    before, mapped = introns(export(example_window, monkeypatch, "Placed reads", tmp_path / "before.bam"))
    rejected = table.current["start"] - 1, table.current["end"]
    position = table.view.currentIndex().row()
    table.view.setFocus()
    press(example_window, "R")
    wait_until(lambda: not table.model.row(position)["accepted"])
    after, still_mapped = introns(export(example_window, monkeypatch, "Placed reads", tmp_path / "after.bam"))
    assert rejected in before and after == before - {rejected} and still_mapped == mapped
    shown = table.export("").rows().collect()
    bed = export(example_window, monkeypatch, "Junctions", tmp_path / "junctions.bed").read_text().splitlines()[1:]
    assert len(bed) == shown["accepted"].sum() < len(shown)


def test_the_hits_on_screen_become_alignments_and_corrected_reads(matched_window, monkeypatch, tmp_path):
    table = open_panel(matched_window, "Hits").table
    search(matched_window, "{contig}:1-{end}".format(contig=table.current["contig"], end=30_000))
    shown = matched_window.panels.current.table.export("").rows().collect()
    with pysam.AlignmentFile(export(matched_window, monkeypatch, "Hits", tmp_path / "hits.sam")) as file:
        records = [(each.query_name, each.reference_start + 1) for each in file if each.query_qualities]
    assert 0 < len(shown) < 3_000 and sorted(records) == sorted(shown["read", "start"].rows())
    reads = pysam.FastxFile(export(matched_window, monkeypatch, "Hits", tmp_path / "hits.fasta"))
    assert sorted(each.name for each in reads) == sorted(shown["read"].unique())


def test_the_reads_are_exported_as_gzipped_fastq_under_a_name_without_an_ending(matched_window, monkeypatch, tmp_path):
    export(matched_window, monkeypatch, "Trimmed reads", tmp_path / "reads", "fastq.gz")
    written = sum(1 for path in tmp_path.glob("reads*.fastq.gz") for _ in pysam.FastxFile(path))
    assert written == (matched_window.workspace.runs["match"].run.reads()["called"] != "").sum()
