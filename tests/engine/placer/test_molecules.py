"""Placement of simulated pairs whose names carry UMIs, beside a sample without any."""

from types import SimpleNamespace

import polars as pl
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import finish
from flatengine.exports.count_tables import write_count_table
from flatengine.placer.job import place
from flatengine.placer.passes import molecules
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary_text import describe_run
from flatengine.samples.table import Lane, Sample
from tests.transcriptomes import Builder, introns_of, mutated, verdicts_of

COPIES = 4


def lane(folder, name, pairs):
    paths = folder / f"{name}_1.fq", folder / f"{name}_2.fq"
    for side, path in enumerate(paths, 1):
        path.write_text("".join(f"@{pair[0]}\n{pair[side]}\n+\n{'I' * len(pair[side])}\n" for pair in pairs))
    return Lane(*paths)


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    """Each molecule is read four times, in two lanes: plain, with a misread UMI, trimmed, with misread bases."""
    builder, folder = Builder(3), tmp_path_factory.mktemp("umis")
    parts, twin, rng = builder.parts([300, 300], [400]), builder.random(900), builder.rng
    spliced, *_ = builder.add(parts), builder.add([twin]), builder.add([twin])
    fragments = [("".join(parts[::2]), start) for start in (20, 260, 270) * 20 + tuple(range(240, 280))]
    fragments += [(twin, start) for start in rng.integers(700, size=200)]
    lanes = [], []
    for number, (transcript, start) in enumerate(fragments):
        umi, first, second = (
            builder.random(10),
            transcript[start:][:80],
            reverse_complement(transcript[start:][120:200]),
        )
        lanes[0].extend(
            [(f"a{number}_{umi}", first, second), (f"b{number}_{mutated(umi, number % 10)}", first, second)]
        )
        lanes[1].append((f"c{number}_{umi}", first[:-5], second[:-7]))
        misread = (0, 1, 2) if number % 8 == 0 else (40,)
        lanes[1].append((f"d{number}_{umi}", mutated(first, *misread), mutated(second, *misread)))
    plain = [(f"r{number}", first, second) for number, (_, first, second) in enumerate(lanes[0])]
    samples = (
        Sample("plain", (lane(folder, "plain", plain),)),
        Sample("tagged", tuple(lane(folder, f"lane{number}", pairs) for number, pairs in enumerate(lanes))),
    )
    genome, annotation = make_genome(builder.contigs), builder.write_annotation(folder / "genes.gtf")

    def run(target, samples=samples):
        target.mkdir()
        finish(place(PlaceSettings(genome.path, samples, annotation, genome.path.with_name("index")), workers, target))
        return StoredPlacement(target)

    intron = introns_of(spliced)[0]
    return SimpleNamespace(run=run(folder / "run"), folder=folder / "run", rerun=run, intron=intron, samples=samples)


def test_genes_count_molecules_and_tied_multireads_share_theirs(study):
    counts, reads = study.run.gene_counts(), study.run.gene_counts(reads=True)
    assert counts.row(0) == ("gene0", 200, 100) and reads.row(0) == ("gene0", 200, 100 * COPIES)
    assert counts["tagged"].to_list() == pytest.approx((reads["tagged"] / COPIES).to_list(), abs=2)
    assert counts["tagged"][1:].min() > 60 and reads["plain"].equals(counts["plain"])
    plain, tagged = (sample.molecules for sample in study.run.summary.samples)
    assert plain is None and (tagged.molecules, tagged.reads) == (pytest.approx(300, abs=3), 300 * COPIES)
    assert "The counts of tagged are of molecules" in describe_run(study.run.summary)


def test_junctions_count_molecules_beside_their_reads(study):
    assert study.run.junction_matrix()["plain", "tagged"].rows() == [(160, 80)]
    assert study.run.junctions("tagged").filter("accepted")["placed_reads", "molecules"].rows() == [(80 * COPIES, 80)]


def test_verdicts_move_molecules_with_their_reads(study):
    rejected = StoredPlacement(study.folder, verdicts_of(rejected=[study.intron]))
    assert rejected.junctions().filter(start=study.intron[1])["molecules"].sum() == 0
    counts, reads = rejected.gene_counts(), rejected.gene_counts(reads=True)
    assert counts["tagged"][0] == pytest.approx(reads["tagged"][0] / COPIES, abs=2)


def test_the_size_of_the_parts_changes_nothing(study, tmp_path, monkeypatch):
    monkeypatch.setattr(molecules, "ROWS_AT_ONCE", 100)
    again = study.rerun(tmp_path / "run")
    assert again.gene_counts().equals(study.run.gene_counts()) and again.junctions().equals(study.run.junctions())
    assert not (tmp_path / "run" / "scratch").exists()


def test_a_matrix_of_molecules_has_a_second_table_that_a_run_without_umis_removes(study, tmp_path):
    path, second = tmp_path / "genes.tsv", tmp_path / "genes.with-reads.tsv"
    assert "counts molecules" in finish(write_count_table(study.run, "gene", path))[0]
    assert pl.read_csv(path, separator="\t").columns == ["gene", "plain", "tagged"]
    assert pl.read_csv(second, separator="\t").row(0, named=True) == {
        "gene": "gene0",
        "plain reads": 200,
        "tagged molecules": 100,
        "tagged reads": 400,
    }
    plain = study.rerun(tmp_path / "run", study.samples[:1])
    assert not finish(write_count_table(plain, "gene", path)) and not second.exists()
    assert "molecules" not in plain.junctions().columns
