"""The alignments and counts of a kept run, against its BAM export as pysam reads it."""

from types import SimpleNamespace

import polars as pl
import pytest

import flatengine
from flatengine.core.jobs import finish
from flatengine.genome.locus import Locus
from flatengine.placer.intake import batches
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary import Fate
from flatengine.samples.table import Lane, Sample
from flatengine.simulator.pairs import simulate_pairs
from flatengine.tables.alignments import ALIGNMENTS
from tests.engine.placer.bam_oracle import KINDS, assert_as_in_bam, lines_of
from tests.transcriptomes import Builder, introns_of, lane_of, mutated, verdicts_of

ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCTCGTATGCCGTCTTCTGCTTG"


def spoilt(builder, number, bases):
    """In turn a deletion, an insertion, an N, a foreign start, an adapter, and nothing."""
    forms = [
        bases[:30] + bases[32:],
        bases[:40] + "CA" + bases[40:],
        bases[:20] + "N" + bases[21:],
        builder.random(9) + bases[9:],
        bases[:55] + ADAPTER[:20],
    ]
    return forms[number % 12] if number % 12 < len(forms) else bases


def written(path, sequences):
    path.write_text("".join(f"@r{n}\n{bases}\n+\n{'F' * len(bases)}\n" for n, bases in enumerate(sequences)))
    return path


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    builder, folder = Builder(5), tmp_path_factory.mktemp("study")
    genes = [builder.add(builder.parts([220, 60, 220], [90, 3000]), strand=strand) for strand in "+-"]
    twin = builder.random(600)
    genes += [builder.add([twin]), builder.add([mutated(twin, 100, 300, 500)], strand="-")]
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 2400)
    mates = [[spoilt(builder, n + side, pair.mates[side].sequence) for n, pair in enumerate(pairs)] for side in (0, 1)]
    tagged = [builder.random(8) + "TATAGGG" + pair.mates[0].sequence for pair in pairs]
    samples = (
        Sample("paired", (Lane(written(folder / "1.fq", mates[0]), written(folder / "2.fq", mates[1])),)),
        Sample("single", (Lane(written(folder / "single.fq", mates[0][:900])),)),
        Sample("cut", (Lane(written(folder / "cut.fq", tagged)),)),
        Sample("plain", (lane_of(folder, pairs[:300]),)),
    )
    text = builder.sequence
    contigs = {"first": builder.random(300), "chr1": f"{text[:600]}R{text[601:640]}N{text[641:]}"}
    genome, annotation = make_genome(contigs), builder.write_annotation(folder / "genes.gtf")
    bams = {sample.name: folder / f"{sample.name}.bam" for sample in samples}
    (folder / "run").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "CHUNK_PAIRS", 1000)
        settings = PlaceSettings(genome.path, samples, annotation, genome.path.with_name("index"))
        finish(place(settings, workers, folder / "run", bams))
    run, whole = StoredPlacement(folder / "run"), Locus("chr1", 1, len(text))
    return SimpleNamespace(run=run, folder=folder / "run", bams=bams, genome=genome, genes=genes, whole=whole)


@pytest.mark.parametrize("sample", ["paired", "single", "cut"])
def test_alignments_are_those_of_the_bam_file(study, sample):
    rows = study.run.alignments(study.whole, sample)
    assert_as_in_bam(rows, study.bams[sample], study.whole)
    edits = rows["edits"].explode().struct.unnest()
    assert {"R", "N"} <= set(edits["reference"])
    if sample == "cut":
        assert study.run.summary.samples[2].lanes[0].first_mates
        assert (edits["kind"] == "clip").sum() >= len(rows)
    else:
        assert set(edits["kind"].drop_nulls()) == {"mismatch", *KINDS.values()}


@pytest.mark.parametrize("sample", ["paired", "single", "cut"])
def test_the_kept_run_exports_the_bam_file_that_the_job_wrote(study, sample, tmp_path, workers):
    finish(study.run.write_bam(tmp_path / "again.bam", sample, workers, study.genome))
    assert lines_of(tmp_path / "again.bam") == lines_of(study.bams[sample])


def test_the_number_of_pairs_taken_at_once_changes_nothing(study, monkeypatch):
    rows = study.run.alignments(study.whole)
    monkeypatch.setattr("flatengine.placer.stored.placement._PAIRS_AT_ONCE", 1300)
    monkeypatch.setattr("flatengine.placer.stored.pairs.BATCH_ROWS", 2)
    assert study.run.alignments(study.whole).equals(rows)


def test_a_locus_has_the_mates_that_overlap_it_or_span_it_by_an_intron(study):
    _, start, end = introns_of(study.genes[0])[1]
    for locus in (Locus("chr1", start + 2500, start + 2500), Locus("chr1", 560, 570), Locus("chr1", end + 1, end + 1)):
        rows = study.run.alignments(locus)
        assert set(rows["sample"]) == set(study.bams)
        for sample, path in study.bams.items():
            assert_as_in_bam(rows.filter(sample=sample), path, locus)
    names = study.run.pairs().select(read_id="pair_id", sample="sample", read="read").collect()
    assert rows.join(names, names.columns, "anti").is_empty()


@pytest.mark.parametrize("locus", [Locus("first", 1, 5000), Locus("absent", 1, 900), Locus("chr1", 10**8, 10**9)])
def test_a_locus_without_reads_has_no_rows(study, locus):
    assert study.run.alignments(locus).equals(ALIGNMENTS.to_frame())


def test_a_locus_that_only_a_clipped_end_reaches_has_no_rows(tmp_path):
    text = Builder(1).random(3000)
    (tmp_path / "genome.fa").write_text(f">chr1\n{text[:1000]}GT{text[1002:1498]}AG{text[1500:]}\n")
    reads = written(tmp_path / "reads.fq", [text[940:1000] + text[1500:1516]])
    run = flatengine.place(tmp_path / "genome.fa", reads, min_junction_probability=1)
    assert run.junctions(include_uncalled=True)["start", "accepted"].rows() == [(1001, False)]
    assert len(run.alignments("chr1:900-1000")) == 1 and run.alignments("chr1:1400-1600").is_empty()


def test_alignments_follow_the_verdicts(study, tmp_path, workers):
    multireads = study.run.pairs(Fate.RESOLVED).filter(sample="paired").head(8).collect()
    chosen = [("paired", read, study.run.candidates(pair)["place"][-1]) for pair, read in multireads[:, (0, 2)].rows()]
    rejected = [introns_of(study.genes[0])[0], introns_of(study.genes[1])[1]]
    run = StoredPlacement(study.folder, verdicts_of(rejected, chosen=chosen))
    assert len(chosen) == 8
    for sample in ("paired", "cut"):
        finish(run.write_bam(tmp_path / f"{sample}.bam", sample, workers, study.genome))
        for locus in (study.whole, Locus("chr1", *study.genes[3].exons[0])):
            assert_as_in_bam(run.alignments(locus, sample), tmp_path / f"{sample}.bam", locus)
        assert not run.alignments(study.whole, sample).equals(study.run.alignments(study.whole, sample))


@pytest.mark.parametrize("rejections", [0, 1])
def test_the_matrices_are_the_counts_rounded(study, rejections):
    run = StoredPlacement(study.folder, verdicts_of(introns_of(study.genes[0])[:rejections]))
    genes, junctions = run.counts("gene"), run.counts("junction")
    assert genes.columns == ["sample", "id", "reads", "molecules", "length"]
    assert junctions.columns == ["sample", "id", "reads", "molecules", "contig", "start", "end", "strand"]
    assert genes.filter(sample="plain")["length"].to_list() == [500, 500, 600, 600]
    assert (genes["reads"] % 1 > 0).any()
    assert ("{}:{}-{}".format(*introns_of(study.genes[0])[0]) in junctions["id"]) == (not rejections)
    for sample in study.bams:
        own = genes.filter(sample=sample).select("id", pl.col("reads").round().cast(int))
        assert own.rows() == run.gene_counts(sample, reads=True).rows()
        own = junctions.filter(sample=sample).select("contig", "start", "end", "strand", pl.col("reads").round())
        assert own.rows() == run.junction_matrix(sample, reads=True).rows()
