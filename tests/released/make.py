"""Made the files beside it, from simulated reads. It is written for FlatGUI 0.1.0, and runs only there."""

import gzip
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl
from flatengine.jobs import Workers, finish
from flatengine.library.layout import Barcode
from flatengine.matcher.alternatives import alternative_calls
from flatengine.matcher.results import MatchRun
from flatengine.placer.results import PlaceRun
from flatengine.project.intake import take_in_flowgram
from flatengine.project.marks import HITS, JUNCTIONS, Verdict
from flatengine.project.plans import Plan, choose_options, run_plan
from flatgui.window import compiling

from flatengine.exports.job import export
from flatengine.project.inputs import Role
from flatengine.project.project import Project
from flatengine.project.runs import Kind
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows, write_sff
from flatengine.simulator.inserts import cut_insert, draw_inserts
from flatengine.simulator.pairs import simulate_pairs, write_fastq
from flatgui.application import open_window, start_application
from tests.bam_files import sam_line, write_alignments
from tests.transcriptomes import Builder
from tests.window.driving import open_panel, search, settle

ROOT = Path(sys.argv[1])
INPUTS = ROOT / "inputs"
BARCODES = (Barcode("flower", "ACGAGTGCGT"), Barcode("seedling", "ACGCTCGACA"))


def write_genome():
    builder = Builder(seed=11)
    twin = builder.parts([200, 200], [110])
    builder.add(builder.parts([180, 120, 200], [90, 140]))
    builder.add(builder.parts([220, 200], [100]), strand="-")
    builder.add(twin)
    builder.add(twin)
    builder.add(builder.parts([200, 180], [120]))  # only the second sample has it
    (INPUTS / "genome.fa").write_text(f">chr1\n{builder.sequence}\n")
    builder.write_annotation(INPUTS / "genes.gtf")
    (INPUTS / "mirnas.gff3").write_text(
        "##gff-version 3\n"
        "chr1\t.\tmiRNA_primary_transcript\t101\t200\t.\t+\t.\tID=MI1;Name=sim-MIR1\n"
        "chr1\t.\tmiRNA\t111\t131\t.\t+\t.\tID=MIMAT1;Name=sim-miR1;Derives_from=MI1\n"
    )
    return builder


def write_flows(contigs):
    inserts = draw_inserts(contigs, 200, decoys=0.05, scraps=0.05, tails=0.05)
    inserts += [cut_insert(contigs, "chr1", 111, 131, "+")] * 40
    layout = replace(SMALL_RNA_LAYOUT, barcodes=BARCODES)
    write_sff(INPUTS / "small.sff", simulate_flows(inserts, layout, flows=140).reads)
    (INPUTS / "small.sff.gz").write_bytes(gzip.compress((INPUTS / "small.sff").read_bytes(), mtime=0))
    (INPUTS / "small.sff").unlink()
    (INPUTS / "barcodes.csv").write_text("sample,barcode\n" + "".join(f"{b.name},{b.sequence}\n" for b in BARCODES))
    DEFAULT_MODEL.save(INPUTS / "model.json")
    lines = []
    for number, insert in enumerate(draw_inserts(contigs, 12, seed=2, lengths=(60, 80))):
        size = len(insert.sequence)
        tags = "RG:Z:u", "tp:B:c," + ",".join("1" * size), "t0:Z:" + "I" * size
        lines.append(sam_line(f"simulated_u{number}", 4, insert.sequence, *tags, qualities="5" * size))
    write_alignments(INPUTS / "ultima.sam", lines, "@HD\tVN:1.6\n@RG\tID:u\tPL:ULTIMA\tFO:TGCA\tmc:12\n")


def add_inputs(project, builder):
    roles = {
        "genome.fa": Role.GENOME,
        "genes.gtf": Role.ANNOTATION,
        "mirnas.gff3": Role.ANNOTATION,
        "barcodes.csv": Role.SAMPLE_SHEET,
        "model.json": Role.MODEL,
        "small.sff.gz": Role.FLOWS,
        "ultima.sam": Role.FLOWS,
    }
    for name, role in roles.items():
        project.inputs.add(INPUTS / name, role)
    for seed, (stem, sample) in enumerate({"a": "wild type", "b": "mutant"}.items()):
        paths = [INPUTS / f"{stem}_R{mate}.fastq.gz" for mate in (1, 2)]
        write_fastq(*paths, simulate_pairs(builder.contigs, builder.transcripts[: 4 + seed], 100, seed, length=60))
        for path in paths:
            project.inputs.add(path, Role.RNA_SEQ, sample)
    signals = simulate_flows(draw_inserts(builder.contigs, 1, seed=3)).reads.values.row(0) / 100
    pasted = take_in_flowgram(project, ">simulated_pasted\n" + " ".join(f"{value:.2f}" for value in signals) + "\n")
    project.inputs.update(replace(pasted, listed=False))
    for item in project.inputs.all():
        project.inputs.seal(item)


def review_hits(review, run):
    hits = run.hits().collect()
    alone = hits.filter(n_hits=1, exact=True)
    for place, verdict in enumerate(Verdict):
        review.judge(HITS, alone[place], verdict)
    review.annotate(HITS, alone[0], "Seen in both tissues")
    review.annotate(HITS, alone[3], "=5′ end “ragged”")
    review.choose_locus(run.hits_of(hits.filter(n_hits=2)["read_id"][0]), 1)
    corrected = hits.filter(pl.col("changes") != "", n_hits=1).row(0, named=True)
    assert corrected["matched"] in alternative_calls(run, corrected["read_id"], None)["sequence"]
    review.choose_call(run.hits_of(corrected["read_id"]), corrected["matched"])


def review_junctions(review, run):
    junctions = run.junctions().filter("accepted")
    for place, verdict in enumerate(Verdict):
        review.judge(JUNCTIONS, junctions[place], verdict)
    review.annotate(JUNCTIONS, junctions[1], "Check by RT-PCR")
    pair = run.pairs().filter(sample="mutant", loci=2).collect().row(0, named=True)
    review.choose_placement(pair["sample"], pair["read"], run.candidates(pair["pair_id"])["place"][1])


def leave_views(path):
    compiling.is_compiled = lambda kind: True
    start_application()
    window = open_window([str(path)])
    settle(window)
    for name in ("Models", "Junctions"):
        open_panel(window, name)
    search(window, "gene0")
    open_panel(window, "Hits")
    search(window, "chr1:100-200")
    window.close()


def main(workers):
    INPUTS.mkdir(parents=True)
    builder = write_genome()
    write_flows(builder.contigs)
    project = Project.create(ROOT / "Study")
    add_inputs(project, builder)
    choose_options(project, Kind.MATCH, {"min_length": 17, "all_loci": True, "random_bases": (0, 0)})
    choose_options(project, Kind.PLACE, {"min_junction_probability": 0.6, "quality_offset": 33})
    matched, placed = (finish(run_plan(project, Plan.of(project, kind), workers)) for kind in Kind)
    review_hits(project.review, MatchRun(matched.folder))
    review_junctions(project.review, PlaceRun(placed.folder))
    (ROOT / "exported").mkdir()
    for name in ("hits", "reads", "junctions", "gene-counts", "multireads"):
        finish(export(project, name, ROOT / "exported" / f"{name}.tsv.gz", workers))
    project.close()
    leave_views(project.path)
    (ROOT / "Study" / ".Study.flatgui.lock").unlink(missing_ok=True)
    shutil.rmtree(os.environ["FLATGUI_DATA"])


os.environ |= {"QT_QPA_PLATFORM": "offscreen", "FLATGUI_DATA": str(ROOT / "preferences")}
with ThreadPoolExecutor(2) as executor:
    main(Workers(executor, 2))
