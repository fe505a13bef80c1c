"""The order of review finds the errors of simulated reads, and says truly how many there are."""

import random
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import flatengine
from flatengine.runs.matching.hit_review import hit_list
from flatengine.runs.review_list import with_commas
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.pairs import simulate_pairs
from flatengine.simulator.sequences import random_bases, substitute
from flatengine.verdicts import HITS
from flatresources.example import virus
from tests.placements import Mate
from tests.transcriptomes import Builder, lane_of

RELEASED = Path(__file__).parents[2] / "released"


def assert_finds_errors(wrong, risks, at_least, within=2):
    wrong, expected = np.array(wrong, float), risks.sum()
    assert wrong.sum() >= at_least
    assert wrong[: len(wrong) // 10].sum() >= 0.8 * wrong.sum()
    assert wrong.sum() / within <= expected <= within * wrong.sum()


def write_genome(folder, contigs):
    (folder / "genome.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    return folder / "genome.fa"


def test_hits(tmp_path):
    rng = np.random.default_rng(1)
    unit = random_bases(6_000, rng)
    slipped = "".join(base * (1 + (rng.random() < 0.03)) for base in unit)  # its runs differ, as a miscall's do
    contigs = {"one": random_bases(80_000, rng) + unit + slipped + unit[:3_000]}
    inserts = draw_inserts(contigs, 6_000, seed=2, decoys=0.1, abundant=0.2)
    write_sff(tmp_path / "reads.sff", simulate_flows(inserts, noise=1.1).reads)
    review = flatengine.match(write_genome(tmp_path, contigs), tmp_path / "reads.sff", threads=1).review_list()

    found, corrected = defaultdict(dict), set(review.listed.filter(difference="miscall")["read_id"])
    for hit in review.members(review.listed).iter_rows(named=True):
        insert, reads = inserts[int(hit["read"].removeprefix("simulated_"))], found[hit["shown_read"]]
        is_there = insert.strand == hit["strand"] and abs(insert.start - hit["start"]) <= 3
        is_there &= hit["matched"] == insert.sequence or hit["shown_read"] not in corrected
        reads[hit["read"]] = reads.get(hit["read"], False) or is_there
    assert [len(found[read_id]) for read_id in review.listed["read_id"]] == review.listed["reads"].to_list()
    wrong = [1 - np.mean(list(found[read_id].values())) for read_id in review.listed["read_id"]]
    assert_finds_errors(wrong, review.listed["risk"], 10)
    ties = review.listed.with_row_index().filter(pl.col("tied_loci") > 1)
    assert len(ties) > 100 and (ties["index"] < len(wrong) // 10).mean() < 0.7


def place(folder, genes):
    pairs = simulate_pairs(genes.contigs, genes.transcripts, 8_000, length=50)
    lane = lane_of(folder, pairs)
    return flatengine.place(write_genome(folder, genes.contigs), lane.reads, lane.mates, threads=1), pairs


def test_junctions(tmp_path):
    """Some genes have a copy that differs by a few bases, and is expressed more or less."""
    genes = Builder(seed=4)
    for number in range(200):
        parts = genes.parts([150, 120, 120, 150], [90, 130, 400])
        for copy in [parts] + [[substitute(part, 0.003, genes.rng) for part in parts]] * (number < 16):
            genes.add(copy, expression=genes.rng.lognormal(0, 1.5))
    run, pairs = place(tmp_path, genes)
    rows = run.to_review()
    mates = (Mate(mate.start, mate.cigar) for pair in pairs for mate in pair.mates)
    crossed = {(start, end - 1) for mate in mates for start, end in mate.introns}
    wrong = [
        ((start, end) in crossed) != called for start, end, called in rows.select("start", "end", "accepted").rows()
    ]
    assert_finds_errors(wrong, rows["risk"], 5, within=3)  # a gene's junctions err together


def test_multireads(tmp_path):
    """Each gene has one copy: identical, with a few other bases, or with an insertion."""
    genes = Builder(seed=3)
    for number in range(8):
        exon = genes.random(900)
        other = exon[:450] + genes.random(40) + exon[450:] if number == 0 else exon
        for copy in (exon, substitute(other, 0.02 * (number == 1), genes.rng)):
            genes.add([copy])
    genes.add([genes.random(4_000)])
    run, pairs = place(tmp_path, genes)
    rows = run.to_review("multireads")
    origins = pl.Series([pairs[pair_id].mates[0].start for pair_id in rows["pair_id"]])
    wrong = ((origins - rows["start"]).abs() > 700) & (rows["tied_loci"] == 1)
    assert_finds_errors(wrong, rows["risk"], 5)
    ties = rows.filter(pl.col("tied_loci") > 1, pl.col("risk") < 0.01)
    assert len(ties) > 500 and ties["reasons"].str.contains(r"fits \d loci equally").all()


def random_hits(rng, read_id):
    weights = sorted((rng.choice([0.01, 0.3, 1, 1]) for _ in range(rng.randint(1, 4))), reverse=True)
    read = {"read_id": read_id, "read": f"r{read_id}", "count": rng.randint(1, 3), "called": rng.choice(["AC", "AAC"])}
    return [
        dict.fromkeys(HITS.columns, "x")
        | read
        | {"start": start, "matched": rng.choice(["AC", "AC", "ACC"]), "edits": [start]}
        | {"probability": weight / (sum(weights) + 0.01), "correction_probability": rng.choice([None, None, 0.95])}
        for start, weight in enumerate(weights)
    ]


def test_rows_of_hits_agree_with_a_naive_grouping():
    rng, groups = random.Random(1), defaultdict(list)
    reads = [random_hits(rng, read_id) for read_id in range(200)]
    for best, *others in reads:
        own = [hit for hit in (best, *others) if hit["matched"] == best["matched"]]
        risk = 1 - min(sum(hit["probability"] for hit in own), best["correction_probability"] or 1)
        groups[best["called"], best["matched"], risk >= 0.1].append((risk, best, own))
    review = hit_list(pl.DataFrame([hit for hits in reads for hit in hits]), pools_run_lengths=False)
    assert len(review.listed) == len(groups) == 8
    assert (review.listed["risk"] >= 0.1).is_sorted(descending=True)
    for number, row in enumerate(review.listed.iter_rows(named=True)):
        group = groups[row["called"], row["matched"], row["risk"] >= 0.1]
        risks, counts = np.array([(risk, best["count"]) for risk, best, _ in group]).T
        assert (row["reads"], row["risk"]) == (counts.sum(), pytest.approx(np.average(risks, weights=counts), abs=1e-6))
        assert next(risk for risk, best, _ in group if best["read"] == row["read"]) == pytest.approx(risks.max())
        judged = review.members(review.listed[number]).select("read", "start").rows()
        assert sorted(judged) == sorted((hit["read"], hit["start"]) for *_, own in group for hit in own)


def test_with_variants_a_reads_risk_is_that_of_its_locus():
    run = flatengine.match(virus.GENOME, virus.READS)
    rows = run.to_review()
    assert (1 - rows["correction_probability"]).sum() > 0.5 and rows["risk"].sum() < 0.01
    assert not rows["reasons"].str.contains("against the correction").any()


def test_numbers_get_commas():
    numbers = [0, 12, 999.6, 123_456, 1_234_567]
    texts = pl.select(with_commas(pl.lit(pl.Series(numbers, dtype=pl.Float64)))).to_series()
    assert texts.to_list() == [f"{number:,.0f}" for number in numbers]


def test_runs_of_the_first_release(tmp_path):
    study = shutil.copytree(RELEASED, tmp_path / "released") / "Study"
    matched, placed = (flatengine.open_run(study, kind) for kind in ("match", "place"))
    hits, junctions, multireads = matched.to_review(), placed.to_review(), placed.to_review("multireads")
    assert hits["reads"].sum() == matched.hits(include_rejected=True).unique("read_id")["count"].sum()
    assert len(junctions) == 6 and multireads["reads"].sum() == 91 and not len(placed.scan_moved().collect())
    assert multireads["reasons"].str.contains("fits 2 loci equally").all() and multireads["risk"].max() < 0.01
    assert multireads["gene_name"].ne(multireads["other_gene_name"]).all(ignore_nulls=False)
    for rows in (hits, junctions, multireads):
        assert rows["risk"].is_between(0, 1).all(ignore_nulls=False) and rows["reasons"].str.len_bytes().min() > 5
    assert set(matched.to_review(sample=matched.sample_names[0])["library"]) == {matched.sample_names[0]}
    with pytest.raises(flatengine.FlatError, match="junctions and multireads to review"):
        placed.to_review("hits")
