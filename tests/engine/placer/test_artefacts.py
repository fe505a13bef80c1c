"""The mixture of introns and artefacts: its fit to simulated junctions, and whole runs with simulated artefacts."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pysam
import pytest

from flatengine.core.jobs import finish
from flatengine.placer.inference import artefacts
from flatengine.placer.inference.artefacts import PRIOR_MODEL, fit_artefacts
from flatengine.placer.priors.catalogue import DECOY, MAJOR
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary_text import describe_run
from flatengine.simulator.pairs import simulate_pairs
from tests.alignment_tags import assert_tags_as_samtools_gives
from tests.engine.placer.test_rejections import introns_in
from tests.transcriptomes import Builder, introns_of, lane_of, read_bam, run_placement, single_lane, verdicts_of


def simulated_junctions(chimera_rate, seed, count=20_000):
    """Signs, motifs and classes, drawn from the model with another rate of chimeras than the prior's."""
    rng = np.random.default_rng(seed)
    signs = {
        "constant": np.ones(count),
        "fragments": np.log(rng.geometric(0.3, count)),
        "rarity": rng.exponential(2, count),
        "length": rng.normal(0, 2, count),
        "shared ends": rng.binomial(2, 0.2, count) * 1.0,
        "near": rng.binomial(1, 0.02, count) * 1.0,
        "likeness": rng.binomial(1, 0.05, count) * rng.uniform(1, 20, count),
        "misfit": rng.exponential(4, count),
        "broken": rng.binomial(1, 0.05, count) * 1.0,
    }
    chimera, *others = PRIOR_MODEL.coefficients
    truth = replace(PRIOR_MODEL, coefficients=(np.append(chimera_rate, chimera[1:]), *others))
    priors = replace(truth, motif_shares=np.ones((4, 3))).posteriors(signs, np.zeros(count, int))
    classes = (priors.cumsum(axis=0) < rng.random(count)).sum(axis=0)
    return signs, (truth.motif_shares.cumsum(axis=1)[classes] < rng.random((count, 1))).sum(axis=1), classes


@pytest.mark.parametrize("rate", [-7.0, -3.0, 0.0])
def test_the_fit_finds_how_many_calls_are_artefacts(rate):
    signs, motifs, classes = simulated_junctions(rate, seed=1)
    model = fit_artefacts(signs, motifs, np.ones(len(motifs)))
    assert model.coefficients[0][0] == pytest.approx(rate, abs=0.5 if rate > -5 else 2)
    introns = model.posteriors(signs, motifs)[0]
    assert (1 - introns[introns > 0.5]).sum() == pytest.approx((classes[introns > 0.5] > 0).sum(), rel=0.3)


def test_a_sample_of_the_plain_introns_gives_the_fit_of_all(monkeypatch):
    signs, motifs, _ = simulated_junctions(-3.0, seed=2)
    sampled = fit_artefacts(signs, motifs, np.ones(len(motifs))).posteriors(signs, motifs)
    monkeypatch.setattr(artefacts, "_PLAIN_SAMPLE", len(motifs))
    whole = fit_artefacts(signs, motifs, np.ones(len(motifs))).posteriors(signs, motifs)
    assert np.abs(sampled - whole).max() < 0.05


def test_without_junctions_the_fit_is_the_prior():
    signs, motifs, _ = simulated_junctions(0.0, seed=1, count=0)
    model = fit_artefacts(signs, motifs, np.ones(0))
    np.testing.assert_allclose(np.hstack(model.coefficients), np.hstack(PRIOR_MODEL.coefficients))
    assert model.motif_shares[0, MAJOR] > 0.9 > model.motif_shares[1, DECOY] > 0.5


@pytest.fixture(scope="module")
def library(make_genome, workers, tmp_path_factory):
    """A deep gene with one intron, whose reads include chimeras: 40 at random, and one between a GT and an AG."""
    builder, folder = Builder(5), tmp_path_factory.mktemp("library")
    parts = builder.parts([300, 1500], [120])
    parts[2] = parts[2][:400] + "CGTCCCAC" + parts[2][408:900] + "GACGGAAAGC" + parts[2][910:]
    gene, rng, transcript = builder.add(parts), builder.rng, parts[0] + parts[2]
    reads = [transcript[start : start + 100] for start in rng.integers(0, 1700, 4000)]
    joins = [(start, start + rng.integers(100, 700)) for start in rng.integers(360, 1000, 40)] + [(701, 1209)]
    chimeras = [transcript[start - 55 : start] + transcript[end : end + 45] for start, end in joins]
    genome = make_genome(builder.contigs)
    with_chimeras, records = run_placement(genome, single_lane(folder, reads + chimeras), folder / "with", workers)
    clean, _ = run_placement(genome, single_lane(folder, reads + chimeras[-1:]), folder / "clean", workers)
    join = ("chr1", gene.exons[1][0] + 401, gene.exons[1][0] + 908)
    return SimpleNamespace(
        gene=gene, genome=genome, folder=folder / "with", run=with_chimeras, clean=clean, records=records, join=join
    )


def called_in(run):
    return set(run.junctions().filter("accepted").select("contig", "start", "end").iter_rows())


def test_decoys_make_a_lone_join_doubtful(library):
    among_decoys, alone = (
        run.junctions().filter(start=library.join[1]).row(0, named=True) for run in (library.run, library.clean)
    )
    assert among_decoys["probability"] < 0.5 < 0.9 < alone["probability"]
    assert (among_decoys["motif"], among_decoys["doubt"], among_decoys["fragments"]) == ("GT-AG", "chimera", 1)
    assert among_decoys["share"] == pytest.approx(1 / 230, rel=0.3)
    assert called_in(library.run) == set(introns_of(library.gene))
    false = library.run.summary.false_calls
    assert false.decoys > 15 and false.passing_decoys < 5 and false.expected < 1
    assert "false discovery rate" in describe_run(library.run.summary)


def test_the_bam_file_has_called_junctions_alone_until_another_is_accepted(library, workers, tmp_path):
    assert {each for record in library.records.values() for each in introns_in(record)} == called_in(library.run)
    assert library.records["4040", 0].cigarstring == "55M45S"
    assert_tags_as_samtools_gives(library.folder / "placed.bam", library.genome.path)
    for verdicts, cigar in (verdicts_of(), "55M45S"), (verdicts_of(accepted=[library.join]), "55M508N45M"):
        run = StoredPlacement(library.folder / "run", verdicts)
        finish(run.write_bam(tmp_path / "again.bam", "s", workers, library.genome))
        assert read_bam(tmp_path / "again.bam")["4040", 0].cigarstring == cigar
    assert library.run.junction_reads(*library.join)["cigar"].to_list() == ["55M508N45M"]


@pytest.mark.parametrize(
    ("begins", "ends", "annotated"),
    [("GTGCG", "CTACTTCAC", False), ("ATATCCTT", "TCCTTAACAC", False), ("GTAAGC", "CCTCTATAC", True)],
    ids=["group II", "U12", "odd but annotated"],
)
def test_an_intron_with_another_motif_is_called_on_its_strand(make_genome, workers, tmp_path, begins, ends, annotated):
    builder = Builder(8)
    parts = [builder.random(299) + "A", begins + builder.random(400) + ends, "C" + builder.random(299)]
    genes = [builder.add(parts, strand="-")]
    options = {"annotation": builder.write_annotation(tmp_path / "genes.gtf")} if annotated else {}
    lane = lane_of(tmp_path, simulate_pairs(builder.contigs, genes, 30))
    run, records = run_placement(make_genome(builder.contigs), lane, tmp_path, workers, **options)
    rows = run.junctions().filter(pl.col("accepted")).select("contig", "start", "end", "strand", "motif").rows()
    assert rows == [(*introns_of(genes[0])[0], "-", f"{begins[:2]}-{ends[-2:]}")]
    assert {each.get_tag("XS") for each in records.values() if pysam.CREF_SKIP in dict(each.cigartuples)} == {"-"}
