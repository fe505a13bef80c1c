"""From simulated reads to the tables of changes, and their exports."""

import numpy as np
import polars as pl
import pytest

import flatengine
from flatengine.core.errors import FlatError
from flatengine.junctions.lists import read_junctions
from flatengine.verdicts import EVENTS, Verdicts
from tests.splicing_study import LAYOUTS, SAMPLES, SHARES
from tests.transcriptomes import introns_of, verdicts_of

RANGE = ["contig", "start", "end"]


@pytest.fixture
def genes(splicing_study):
    return splicing_study[1]


@pytest.fixture
def run(spliced):
    return spliced


def event_of(events, gene):
    start, end = gene.excluded.exons[0][0], gene.excluded.exons[-1][1]
    return events.filter(pl.col("span_start") < end, pl.col("span_end") > start).row(0, named=True)


def test_each_kind_is_found_without_an_annotation_and_measured(run, genes):
    events = run.splicing_events("control", "cold").filter(pl.col("q_value") <= 0.05)
    assert len(events) == len(genes) == 2 * len(LAYOUTS)
    for gene in genes:
        event = event_of(events, gene)
        assert (event["event"], event["strand"]) == (gene.event, gene.included.strand)
        assert event["excluded"] == "+".join(f"{start}-{end}" for _, start, end in introns_of(gene.excluded))
        assert event["delta_low"] < event["delta_psi"] < event["delta_high"] < 0
    assert events["multiread_share"].max() < 0.05
    change = SHARES["cold"] - SHARES["control"]
    assert events["psi_control"].mean() == pytest.approx(SHARES["control"], abs=0.04)
    assert events["sample_psi_cold2"].mean() == pytest.approx(SHARES["cold"], abs=0.05)
    assert len(events.filter(pl.col("delta_low") < change, pl.col("delta_high") > change)) >= len(events) - 2
    exon = event_of(events, genes[0])
    assert (exon["start"], exon["end"]) == genes[0].included.exons[1]


def test_a_junction_has_the_share_of_its_own_form(run, genes):
    rows = run.splicing().filter(pl.col("q_value") <= 0.05)
    assert rows.select(*RANGE, pl.col("form") == "unspliced").is_unique().all()
    for gene in genes:
        rising = set(introns_of(gene.excluded)) if gene.event != "retained intron" else set()
        own = rows.filter(event_id=event_of(run.splicing_events(), gene)["event_id"])
        assert set(own.filter(pl.col("delta_psi") > 0).select(RANGE).rows()) == rising
    assert np.allclose(rows["psi_cold"] - rows["psi_control"], rows["delta_psi"], atol=2e-4)
    assert ((rows["sample_psi_cold1"] > rows["sample_psi_control1"]) == (rows["delta_psi"] > 0)).all()
    assert (rows["delta_low"] < rows["delta_psi"]).all() and (rows["delta_psi"] < rows["delta_high"]).all()


def test_the_other_contrasts_of_a_run(run):
    forth, back = (run.splicing_events(*pair).sort("event_id") for pair in (("control", "cold"), ("cold", "control")))
    assert np.allclose(forth["delta_low"], -back["delta_high"], atol=2e-4)
    assert np.allclose(forth["q_value"], back["q_value"], rtol=1e-3)
    assert run.splicing_events("control", "heat")["q_value"].min() > 0.05


def test_without_replicates_there_are_changes_alone(run, tmp_path):
    alone = run.compared(leave_out=["control2", "cold2"])
    events = alone.splicing_events()
    assert events["delta_psi"].mean() == pytest.approx(SHARES["cold"] - SHARES["control"], abs=0.06)
    assert events.select(pl.col("p_value", "q_value", "delta_low").is_null().all()).row(0) == (True,) * 3
    assert "There are no p- or q-values" in flatengine.export(alone, "splicing", tmp_path / "splicing.tsv")


def test_an_event_has_its_evidence_and_takes_a_verdict(run, genes):
    changes = run.splicing_changes()
    event = event_of(run.splicing_events(), genes[0])
    samples, junctions = changes.samples_of(event["event_id"]), changes.junctions_of(event["event_id"])
    assert samples["psi"].to_list() == [event[f"sample_psi_{sample}"] for sample in samples["sample"]]
    assert junctions.filter(form="included").select(RANGE).rows() == introns_of(genes[0].included)
    edit = pl.DataFrame({"key": [event["event_id"]], "verdict": ["rejected"]})
    reviewed = run.reviewed(Verdicts().edited({EVENTS: edit}))
    assert reviewed.splicing_changes() is changes
    assert len(reviewed.splicing().filter(verdict="rejected")) == 3
    assert reviewed.splicing_events("cold", "heat").filter(verdict="rejected")["event_id"].item() == event["event_id"]
    with pytest.raises(FlatError, match="No event"):
        changes.samples_of("chr1:1-2/3-4")


def test_a_rejected_junction_takes_its_event_away(run, genes):
    junction, lost = introns_of(genes[0].excluded)[0], event_of(run.splicing_events(), genes[0])["event_id"]
    reviewed = run.reviewed(verdicts_of(rejected=[junction]))
    assert set(run.splicing_events()["event_id"]) - set(reviewed.splicing_events()["event_id"]) == {lost}
    for each in run, reviewed:
        rows = each.junctions(include_uncalled=True)
        assert rows["placed_reads"].equals(rows.select(f"reads_{sample}" for sample in SAMPLES).sum_horizontal())
    own = run.junctions("cold1").select(*RANGE, reads_cold1="placed_reads")
    assert own.equals(run.junctions().filter(pl.col("reads_cold1") > 0).select(own.columns))


def test_each_samples_junctions_for_other_programs(run, tmp_path):
    flatengine.export(run, "star-junctions", tmp_path / "SJ.tab")
    flatengine.export(run, "leafcutter-junctions", tmp_path / "study.junc")
    for sample in SAMPLES:
        own = run.junctions(sample)
        expected = own.select(*RANGE, "strand", "placed_reads").rows()
        assert read_junctions(tmp_path / f"SJ.{sample}.tab").rows() == expected
        assert read_junctions(tmp_path / f"study.{sample}.junc").rows() == expected
    star = pl.read_csv(tmp_path / "SJ.heat1.tab", separator="\t", has_header=False)
    assert set(star[:, 3:6].rows()) == {(1, 1, 0), (2, 2, 0)}
    assert (star[:, 8] <= own["max_anchor"]).all() and (star[:, 8] < own["max_anchor"]).any()
    # LeafCutter takes twelve fields and two sizes, and knows an intron by the exons' bases on either side of it.
    lines = (tmp_path / "study.heat1.junc").read_text().splitlines()
    for line, (start, end) in zip(lines, own["start", "end"].rows(), strict=True):
        _, first, last, *_, blocks, sizes, _ = fields = line.split()
        left, right = map(int, sizes.split(","))
        assert (len(fields), blocks, int(first) + left, int(last) - right + 1) == (12, "2", start - 1, end + 1)
