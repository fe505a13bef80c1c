"""What a run keeps: its edits and alignments against the BAM export as pysam reads it, and the folder's format."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.exports.hit_records import write_hits_bam
from flatengine.genome.locus import Locus
from flatengine.matcher.evidence.alternatives import alternative_calls
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.edits import HIT_EDIT, changed_flows
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.runs.matching.hit_rows import HitRows
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from flatengine.tables.alignments import ALIGNMENTS
from flatengine.verdicts import HITS, SCHEMA, Verdicts

pysam = pytest.importorskip("pysam")

RNG = np.random.default_rng(21)
TWICE = random_bases(24, RNG)
CONTIGS = {"a": random_bases(20_000, RNG) + TWICE, "b": TWICE + random_bases(10_000, RNG)}
FURTHER = {"a": random_bases(500, RNG)}  # a name that the genome has too
UNDERIVED = ("correction_probability", "exact_reads")
SINCE_VERSION_4 = ("difference", *UNDERIVED, "identity", "aligned_share")
RELEASED = next((Path(__file__).parents[2] / "released").glob("*/* runs/match-*"))


def altered_reads():
    """Tails, substitutions, gaps of several bases and foreign ends, on both strands."""
    rng, a = np.random.default_rng(3), CONTIGS["a"]
    for start in range(100, 19_000, 700):
        long = a[start : start + 200]
        for read in (
            a[start : start + 22],
            a[start : start + 12] + "ACGT".replace(a[start + 12], "")[0] + a[start + 13 : start + 28],
            random_bases(30, rng) + long[:60] + long[63:130] + random_bases(3, rng) + long[130:] + random_bases(9, rng),
        ):
            yield from (read + "TT", reverse_complement(read) + "TT")


def run_job(folder, workers, genome, further, **options):
    short = draw_inserts(CONTIGS, 500)
    long = draw_inserts(CONTIGS, 60, lengths=(70, 300), substitutions=0.02)
    write_sff(folder / "simulated.sff", simulate_flows([*short, *long, TWICE], flows=800).reads)
    calls = [*altered_reads(), FURTHER["a"][100:124]]
    (folder / "calls.fa").write_text("".join(f">r{number}\n{read}\n" for number, read in enumerate(calls)))
    (folder / "further.fa").write_text(further.path.read_text())
    reads, references = (folder / "simulated.sff", folder / "calls.fa"), (folder / "further.fa",)
    (folder / "run").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flatengine.matcher.batches.sources._TASK_HITS", 150)
        settings = MatchSettings(genome.path, reads, references, index=genome.path.parent / "index")
        finish(match(settings, workers, folder / "run", **options))
    return StoredMatch(folder / "run")


@pytest.fixture(scope="module")
def genomes(make_genome):
    return make_genome(CONTIGS), make_genome(FURTHER)


@pytest.fixture(scope="module")
def run(tmp_path_factory, workers, genomes):
    return run_job(tmp_path_factory.mktemp("stored"), workers, *genomes)


def pysam_edits(record):
    """From the CIGAR, and from the reference as pysam rebuilds it from MD."""
    reference, edits = record.get_reference_sequence().upper(), []
    offset = covered = 0
    for operation, length in record.cigartuples:
        kind, position = {0: "match", 1: "insertion", 2: "deletion", 4: "clip"}[operation], record.pos + 1 + covered
        if kind == "match":
            pairs = enumerate(zip(record.query_sequence[offset:], reference[covered : covered + length], strict=False))
            edits += [("mismatch", position + n, offset + n, 1, other) for n, (base, other) in pairs if base != other]
        else:
            deleted = reference[covered : covered + length] if kind == "deletion" else None
            edits.append((kind, position, offset, length, deleted))
        offset += length * (kind != "deletion")
        covered += length * (kind in ("match", "deletion"))
    return edits


def left_aligned(bases, edits):
    """Each indel moved by one base for as long as the read stays the same, and a match lies between it and the last."""
    moved, free = [], 1
    for kind, position, offset, length, reference in edits:
        gap = reference if kind == "deletion" else bases[offset : offset + length]
        is_last = offset + length * (kind != "deletion") == len(bases)
        while kind in ("insertion", "deletion") and not is_last and offset > free and bases[offset - 1] == gap[-1]:
            position, offset, gap = position - 1, offset - 1, gap[-1] + gap[:-1]
        moved.append((kind, position, offset, length, gap if kind == "deletion" else reference))
        free = offset + length * (kind != "deletion") + (kind != "mismatch")
    return moved


def assert_as_in_bam(run, contig, path, workers):
    finish(write_hits_bam(HitRows(run), path, workers))
    rows = run.alignments(Locus(contig, 1, 10**9), Verdicts())
    assert rows.schema == ALIGNMENTS and rows["start"].is_sorted() and len(rows)
    with pysam.AlignmentFile(path) as bam:
        records = list(bam.fetch(contig))
    expected = [
        (r.query_name, r.pos + 1, r.reference_end, "+-"[r.is_reverse], r.query_sequence, pysam_edits(r))
        for r in records
    ]
    columns = rows.select("read", "start", "end", "strand", "bases", "edits").iter_rows()
    found = [(*row, left_aligned(row[-1], [tuple(edit.values())[:5] for edit in edits])) for *row, edits in columns]
    assert sorted(found) == sorted(expected)
    return rows, records


def test_alignments_are_those_of_the_bam_file(run, workers, tmp_path):
    rows, records = assert_as_in_bam(run, "a", tmp_path / "hits.bam", workers)
    assert all(r.get_reference_sequence().upper() == CONTIGS["a"][r.pos : r.reference_end] for r in records)
    edits = rows.select("strand", "edits").explode("edits").unnest("edits").drop_nulls("kind")
    assert edits.select("strand", "kind").n_unique() == 8
    assert edits.filter(pl.col("length") > 1).select("strand", "kind").n_unique() == 6
    assert edits.filter(offset=0, kind="clip")["strand"].n_unique() == 2


def test_an_edit_names_its_flow_and_signal(run):
    hits = run.hits().collect()
    assert hits.schema["edits"] == pl.List(HIT_EDIT)
    assert (hits["exact"] == (hits["edits"].list.len() == 0)).all()
    edits = hits.select("read_id", "library", "edits").explode("edits").unnest("edits").drop_nulls("flow")
    assert set(edits["library"]) == {"simulated"} and len(edits) > 100
    for edit in edits.gather_every(5).iter_rows(named=True):
        signal = run.evidence_of(edit["read_id"])[1][edit["flow"] - 1] / 100
        assert (edit["signal"], edit["called_length"]) == (pytest.approx(signal), int(signal + 0.5))
        assert (edit["matched_length"] < edit["called_length"]) == (edit["kind"] == "insertion")
    shown = run.alignments(Locus("b", 1, 10**6), Verdicts(), "simulated").explode("edits").unnest("edits")
    shown = shown.drop_nulls("flow")
    assert len(shown) > 20 and shown.join(edits, ["read_id", "flow", "kind"], "anti").is_empty()


def test_a_call_has_the_edits_of_the_hit_that_reads_it_so(run):
    hits = run.hits().filter(
        pl.col("changes").str.contains(r"^\w+ [\d.]+ \d>\d$"), pl.col("end") - pl.col("start") < 30
    )
    agreeing = 0
    for hit in hits.filter(~pl.col("called").str.contains("N")).head(20).collect().iter_rows(named=True):
        for call in alternative_calls(run, hit["read_id"], None).filter(sequence=hit["matched"]).iter_rows(named=True):
            assert (call["changes"], changed_flows(call["edits"])) == (hit["changes"], changed_flows(hit["edits"]))
            agreeing += 1
    assert agreeing > 10


def test_the_index_finds_what_a_scan_does(run, workers, genomes, tmp_path):
    hits, unindexed = run.hits().collect(), run_job(tmp_path, workers, *genomes, indexed=False)
    assert len(run.batches) > 3 and not (unindexed.folder / "positions").exists()
    some = hits.gather_every(90).select("contig", "start", "end").rows()
    loci = [Locus(name, at, at) for name, start, end in some for at in (start - 1, start, end, end + 1)]
    for locus in (*loci, Locus("a", 19_990, 10**6), Locus("b", 1, 5), Locus("c", 1, 100)):
        reads = hits.filter(locus.overlaps, reference="genome")["read_id"]
        expected = hits.filter(pl.col("read_id").is_in(reads.implode()))
        assert run.hits_in(locus).collect().equals(expected) and unindexed.hits_in(locus).collect().equals(expected)
    assert run.alignments(Locus("c", 1, 100), Verdicts()).schema == ALIGNMENTS
    further = run.alignments(Locus("a", 1, 500), Verdicts(), reference="further")
    assert further.select("sample", "start", "bases").rows() == [("calls", 101, FURTHER["a"][100:124])]


def test_a_hit_rejected_elsewhere_gives_its_probability_to_the_one_in_view(run):
    twins = run.hits().filter(n_hits=2, matched=TWICE).collect()
    mark = twins.filter(contig="a").select(HITS.key, verdict=pl.lit("rejected"), note=None, choice=None).cast(SCHEMA)
    verdicts = Verdicts(Verdicts().frames | {HITS: mark})

    def probabilities(locus, verdicts):
        return run.alignments(locus, verdicts).filter(read_id=twins["read_id"][0])["probability"].to_list()

    assert probabilities(Locus("b", 1, 5), Verdicts()) == twins.filter(contig="b")["probability"].to_list() < [0.9]
    assert probabilities(Locus("b", 1, 5), verdicts) == pytest.approx([1], abs=0.01)
    assert probabilities(Locus("a", 20_001, 20_005), verdicts) == []


def test_polars_alone_reads_the_folder(run):
    record = json.loads((run.folder / "run.json").read_text())
    assert (record["format"], record["format_version"]) == ("FlatGUI matching run", 4)
    results = (path for path in run.folder.rglob("*.*") if path.parent.name != "tracks")  # which only repeat them
    assert {path.suffix for path in results} == {".json", ".parquet", ".arrow"}
    assert sum(record["sources"][0]["length_counts"][18:27]) > 300
    assert record["search_space"] == 2 * sum(map(len, (*CONTIGS.values(), *FURTHER.values())))
    flows = pl.read_ipc(run.folder / "flows" / "*.arrow")
    assert flows["read_id"].equals(run.reads().collect()["read_id"])
    assert flows["values"][400].to_list() == run.evidence_of(400)[1].tolist()
    extras = pl.read_ipc(run.folder / "extras" / "*.arrow").join(run.reads().collect(), "read_id")
    assert (extras["qualities"].list.len() == extras["called"].str.len_bytes()).all() and len(extras)


@pytest.mark.parametrize("table", ["flows", "reads"])
def test_a_damaged_file_is_named(run, tmp_path, table):
    shutil.copytree(run.folder, tmp_path / "run")
    path = min((tmp_path / "run" / table).iterdir())
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(FileError, match=f"{table}.*damaged"):
        StoredMatch(tmp_path / "run").evidence_of(0)


def test_each_kind_of_difference_is_told_apart(run):
    hits = run.hits().filter(library="calls", reference="genome").collect()
    kinds = hits.group_by(pl.col("read").str.slice(1).cast(int) // 2 % 3).agg(pl.col("difference").mode().first())
    assert dict(kinds.rows()) == {0: "tail", 1: "substitution", 2: "clip"}
    assert hits["correction_probability"].is_null().all()
    flows = run.hits().filter(pl.col("called").str.len_bytes() < 30, library="simulated").collect()
    assert flows["difference"].value_counts(sort=True)["difference"].to_list()[:2] == ["exact", "miscall"]
    assert (flows["correction_probability"].is_null() == flows["changes"].is_null()).all()


def test_version_3_has_the_later_columns_as_far_as_they_follow(run, tmp_path):
    old = shutil.copytree(run.folder, tmp_path / "old")
    for path in (old / "hits").iterdir():
        pl.read_parquet(path.read_bytes()).drop(SINCE_VERSION_4).write_parquet(path)
    hits, derived = run.hits().collect(), StoredMatch(old).hits().collect()
    assert derived.schema == hits.schema and derived.drop(UNDERIVED).equals(hits.drop(UNDERIVED))
    assert derived.select(UNDERIVED).null_count().row(0) == (len(hits), len(hits))


def test_version_1_recovers_from_text_the_edits_that_are_now_stored(run, tmp_path):
    old = shutil.copytree(run.folder, tmp_path / "old", ignore=shutil.ignore_patterns("positions", "flows", "run.json"))
    for path in (old / "hits").iterdir():
        pl.read_parquet(path.read_bytes()).drop("edits", *SINCE_VERSION_4).write_parquet(path)
    text = (run.folder / "run.json").read_text().replace('"format_version": 4', '"format_version": 1')
    (old / "summary.json").write_text(
        text.replace("min_odds", "least_odds").replace("on_target_fraction", "native_share")
    )
    opened = StoredMatch(old)
    assert opened.summary == run.summary and opened.summary.sources[0].min_odds
    assert opened.hits().drop(UNDERIVED).collect().equals(run.hits().drop(UNDERIVED).collect())
    assert opened.hits().filter("exact").collect()["edits"].list.len().sum() == 0


def test_a_run_of_the_first_release_gives_alignments_and_is_not_altered(workers, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in RELEASED.rglob("*") if path.is_file()}

    before, run = contents(), StoredMatch(RELEASED)
    rows, _ = assert_as_in_bam(run, run.contigs()["contig"][0], tmp_path / "hits.bam", workers)
    assert rows["edits"].list.len().sum() > 10
    edits = run.hits().select("read_id", "edits").collect().explode("edits").unnest("edits").drop_nulls("signal")
    values = run.flow_values(edits["read_id"], edits["flow"] - 1)["value"]
    assert len(edits) > 10 and values.to_list() == (edits["signal"] * 100).round().to_list()
    assert contents() == before
