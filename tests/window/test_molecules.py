"""The window's exports of counts, from simulated reads whose names carry UMIs."""

import polars as pl

from flatengine.core.jobs import finish
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.samples.table import Lane, Sample
from tests.transcriptomes import Builder
from tests.window.driving import export


def test_both_jobs_export_molecules_with_the_reads_beside_them(
    make_window, make_genome, workers, tmp_path, monkeypatch
):
    builder, reads = Builder(5), tmp_path / "leaf.fq"
    builder.add([gene := builder.random(900)])
    molecules = [(builder.random(12), gene[start : start + 40]) for start in range(0, 800, 8)]
    records = (f"@r{n}_{umi}\n{bases}\n+\n{'I' * 40}\n" for n, (umi, bases) in enumerate(molecules * 3))
    reads.write_text("".join(records))
    genome, annotation = make_genome(builder.contigs).path, builder.write_annotation(tmp_path / "genes.gtf")
    index, project = genome.with_name("index"), Project.create(tmp_path / "Study")
    samples, used = (Sample("leaf", (Lane(reads),)),), [project.inputs.add(genome, Role.GENOME)]
    for kind, job in (
        (Kind.MATCH, lambda run: match(MatchSettings(genome, (reads,), index=index), workers, run)),
        (Kind.PLACE, lambda run: place(PlaceSettings(genome, samples, annotation, index), workers, run)),
    ):
        finish(project.runs.record(kind, job, "flatgui", {item.path: item for item in used}))
    window = make_window(project)

    def sums(path, *columns):
        return pl.read_csv(path, separator="\t")[columns].sum().row(0)

    for title in "Gene counts", "Count matrix by sequence":
        assert sums(export(window, monkeypatch, title, tmp_path / f"{title}.tsv"), "leaf") == (100,)
    export(window, monkeypatch, "Counts by locus", tmp_path / "loci.tsv")
    for name in "Gene counts.with-reads.tsv", "loci.tsv":
        assert sums(tmp_path / name, "leaf molecules", "leaf reads") == (100, 300)
