"""What could pass for a change in splicing, or hide one: a gene's copy, a gene on the other strand, and old runs."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import flatengine
from flatengine.core.errors import FlatError
from flatengine.simulator.pairs import Transcript, simulate_pairs
from tests.transcriptomes import Builder, introns_of, lane_of, mutated, verdicts_of


def skipping(gene):
    return replace(gene, exons=gene.exons[::2])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Treatment makes the first of two near copies skip its exon, and raises two genes that lie across another's
    intron: one spliced, and one not."""
    builder, folder = Builder(seed=8), tmp_path_factory.mktemp("hazards")
    parts = builder.parts([250, 90, 250], [150, 170])
    changed = builder.add(parts)
    copy = builder.add([mutated(parts[0], 60, 170), *parts[1:4], mutated(parts[4], 80, 190)])
    hosts = [builder.add(builder.parts([250, 100, 100, 250], [120, 100, 100])) for _ in range(2)]
    first = hosts[0].exons[0][0]
    unspliced = Transcript("unspliced", "chr1", "-", ((first + 100, first + 900),))
    guest = builder.add(builder.parts([200, 150], [90]), strand="-")
    builder.sequence = builder.sequence[: guest.exons[1][1]]
    hosts[1] = builder.add(builder.parts([40, 250], [120]))
    spliced = replace(guest, exons=(guest.exons[0], (guest.exons[1][0], hosts[1].exons[1][0] + 100)))
    builder.transcripts[-2] = spliced
    builder.transcripts.append(unspliced)
    builder.write_annotation(folder / "genes.gtf")
    (folder / "genome.fa").write_text(f">chr1\n{builder.sequence}\n")
    rows = ["sample\tgroup\treads\tmates"]
    for seed, group in enumerate("aabb"):
        share, level = (0.8, 0.3) if group == "a" else (0.2, 2)
        levels = {changed: share, skipping(changed): 1 - share, copy: 0.5, skipping(copy): 0.5}
        levels |= {hosts[0]: 1, hosts[1]: 1, unspliced: level, spliced: level}
        forms = [replace(form, expression=amount) for form, amount in levels.items()]
        lane = lane_of(folder, simulate_pairs(builder.contigs, forms, 3000, seed), f"{group}{seed}")
        rows.append(f"{group}{seed}\t{group}\t{lane.reads}\t{lane.mates}")
    (folder / "samples.tsv").write_text("\n".join(rows) + "\n")
    run = flatengine.place(folder / "genome.fa", samples=folder / "samples.tsv", out=folder / "study.run")
    return SimpleNamespace(folder=folder, run=run, changed=changed, copy=copy)


def test_only_the_copy_that_changed_is_called(study):
    events = study.run.splicing_events()
    changed, copy = events.filter(event="skipped exon").sort("start").iter_rows(named=True)
    assert changed["multiread_share"] == copy["multiread_share"] == 1
    assert changed["delta_psi"] == pytest.approx(-0.6, abs=0.12)
    assert copy["delta_low"] < 0 < copy["delta_high"]


def test_neither_a_gene_on_the_other_strand_nor_a_junction_between_the_copies_is_called(study):
    assert study.run.splicing_changes().called["event"].to_list() == ["skipped exon"]


def test_a_rejected_junction_gives_its_reads_to_the_copys_event(study):
    before = study.run.splicing_events().filter(start=study.copy.exons[1][0]).row(0, named=True)
    reviewed = study.run.reviewed(verdicts_of(rejected=introns_of(skipping(study.changed))))
    (after,) = reviewed.splicing_events().filter(event="skipped exon").iter_rows(named=True)
    assert after["event_id"] == before["event_id"]
    assert after["fragments"] > before["fragments"] and after["psi_b"] < before["psi_b"] - 0.03


def without_counts(run, folder, **changes):
    shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns("splice_counts"))
    record = json.loads((folder / "run.json").read_text())
    del record["tables"]["splice_counts/*.parquet"]
    (folder / "run.json").write_text(json.dumps(record | changes))
    return type(run)(folder, run.provenance)


def test_a_run_that_stored_no_counts_gets_the_same_from_its_reads(spliced, tmp_path):
    older = without_counts(spliced, tmp_path / "run")
    ours, stored = (each.splicing_events().sort("event_id") for each in (older, spliced))
    assert ours["event_id"].equals(stored["event_id"])
    # The job tells copies in an earlier pass.
    assert ours["delta_psi"].to_list() == pytest.approx(stored["delta_psi"].to_list(), abs=0.005)


def test_one_without_its_reads_too_says_so(spliced, tmp_path):
    with pytest.raises(FlatError, match="To compare splicing, place them again"):
        without_counts(spliced, tmp_path / "run", keeps_reads=False).splicing()


def test_a_project_of_the_first_release_is_compared_and_may_have_no_event(tmp_path):
    run = flatengine.open_run(
        shutil.copytree(Path(__file__).parents[2] / "released" / "Study", tmp_path / "S"), "place"
    )
    assert "no event has enough reads" in flatengine.export(run, "splicing", tmp_path / "splicing.tsv")
    assert "delta_psi" in pl.read_csv(tmp_path / "splicing.tsv", separator="\t").columns
