"""Whole processes against their peers, and how time grows with threads and reads."""

import array
import shutil
import time

import polars as pl
import pysam

from flatengine.annotation.reading import read_annotation
from flatengine.core.jobs import finish
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.tables.writing import write_table
from tests.benchmarks.running import (
    ANNOTATION,
    CHROMOSOME,
    DATA,
    flatgui,
    in_turn,
    race,
    report,
    subfolder,
    timed,
    words,
)

_MATES = "reads_1.fq", "reads_2.fq"


def _match(reads, threads=2):
    return flatgui("match", "genome.fa", reads, "-o", "other.tsv", threads=threads)


def _place(*reads, threads=2, output="other.bam"):
    return flatgui("place", "genome.fa", *reads, "-o", output, threads=threads)


def races(work):
    flows = race("flows", work / "five-million", CHROMOSOME, "--reads", 5_000_000)
    pairs = race("pairs", work / "pairs", CHROMOSOME, ANNOTATION, "--pairs", 1_000_000)
    for title, tools, figure in (
        ("match", flows, "seconds"),
        ("place", pairs, "seconds"),
        ("index", flows | pairs, "index_seconds"),
    ):
        own = tools["flatgui"][figure]
        report(f"{title}, times as fast as", **{tool: tools[tool][figure] / own for tool in list(tools)[1:]})


def long_reads(work):
    folder, options = work / "long-reads", ("--reads", 100_000, "--lengths", 200, 400, "--flows", 800, "--noise", 0.9)
    race("flows", folder, CHROMOSOME, "--tools", "flatgui", *options)
    (own, peer), _ = in_turn(folder, _match("reads.sff"), "bwa mem -t 2 -o bwa.sam ../five-million/bwa reads.fa")
    report("long reads", flatgui=own, bwa_mem=peer)


def base_calls(work):
    folder = work / "five-million"
    timed("head -n 4000000 reads.fa > calls.fa", folder)
    bowtie = "bowtie -p 2 -f -v 1 -a --best --strata -m 300 -S -x bowtie calls.fa other.sam"
    (own, peer), _ = in_turn(folder, _match("calls.fa"), bowtie)
    report("two million base-called reads", flatgui=own, bowtie=peer)


def _write_ion_bam(source, path):
    batches = list(open_flows(source).batches())
    group = {"ID": "run", "PL": "IONTORRENT", "FO": batches[0].run.order, "KS": batches[0].run.key}
    with pysam.AlignmentFile(path, "wb", header={"RG": [group]}) as bam:
        for reads in batches:
            for number in range(len(reads)):
                record, signals = pysam.AlignedSegment(), reads.values.row(number)
                record.query_name, record.flag = reads.names.row(number).tobytes().decode(), 4
                record.query_sequence = "".join(map(str.__mul__, reads.run.order, ((signals + 50) // 100).tolist()))[4:]
                record.set_tags([("RG", "run"), ("ZF", 8), ("FZ", array.array("H", signals))])
                bam.write(record)


def _against_unpacking(folder, job, plain, packed):
    """Each of `packed` names the files of one input, and the command that only unpacks them."""
    commands = [each for names, unpack in packed for each in (job(*names), f"{unpack} {words(*names)} > /dev/null")]
    (base, *seconds), _ = in_turn(folder, job(*plain), *commands, rounds=5)
    for (names, _), own, unpacking in zip(packed, seconds[::2], seconds[1::2], strict=True):
        report(f"input from {names[0]}", seconds=own, plain=base, unpacking=unpacking)


def packed_input(work):
    folder = work / "library"
    timed("gzip -1kf reads.sff", folder)
    _write_ion_bam(folder / "reads.sff", folder / "reads.bam")
    packed = [(["reads.sff.gz"], "gzip -dc"), (["reads.bam"], "samtools view")]
    _against_unpacking(folder, _match, ["reads.sff"], packed)
    folder = work / "pairs"
    timed(f"gzip -1kf {words(*_MATES)} && samtools collate -o unsorted.bam hisat2.bam", folder)
    bams = [([name], "samtools view") for name in ("hisat2.bam", "unsorted.bam")]
    _against_unpacking(folder, _place, _MATES, [([f"{mate}.gz" for mate in _MATES], "gzip -dc"), *bams])


def threads(work):
    """Two runs of one thread at once show what the machine's second core is worth at best."""
    (one, two), _ = in_turn(work / "five-million", _match("reads.sff", 1), _match("reads.sff"))
    report("match, threads", one=one, two=two, gain=one / two)
    alone = _place(*_MATES, threads=1)
    twins = f"{_place(*_MATES, threads=1, output='twin.bam')} & {alone} && wait $!"
    (one, two, both), _ = in_turn(work / "pairs", alone, _place(*_MATES), twins, rounds=5)
    report("place, threads", one=one, two=two, gain=one / two, gain_of_separate_runs=2 * one / both)


def _report_growth(title, folder, small, large, rounds):
    seconds, megabytes = in_turn(folder, small, large, rounds=rounds)
    report(title, time=seconds[1] / seconds[0], memory=megabytes[1] / megabytes[0], megabytes=megabytes[1])


def growth(work):
    race("flows", work / "half-million", CHROMOSOME, "--tools", "flatgui", "--reads", 500_000)
    small, large = _match("../half-million/reads.sff"), _match("reads.sff")
    _report_growth("match, from half a million reads to five", work / "five-million", small, large, 1)
    folder = work / "pairs"
    for mate in _MATES:
        timed(f"head -n 400000 {mate} > tenth_{mate} && cat {words(*[mate] * 10)} > tenfold_{mate}", folder)
    small, large = (_place(*(f"{size}_{mate}" for mate in _MATES)) for size in ("tenth", "tenfold"))
    _report_growth("place, from 100,000 pairs to a million", folder, small, _place(*_MATES), 3)
    _report_growth("place, from a million pairs to ten", folder, _place(*_MATES), large, 1)
    timed("rm tenfold_*.fq", folder)


def tables(work):
    folder, excerpt = subfolder(work, "tables"), (DATA / "rna" / "dialects" / "gencode.gtf").read_text()
    with (folder / "large.gtf").open("w") as file:
        file.writelines(excerpt.replace('"ENS', f'"{copy}ENS') for copy in range(3_000_000 // excerpt.count("\n") + 1))
    timed("gzip -1kf large.gtf", folder)
    for name in ("large.gtf", "large.gtf.gz"):
        start = time.perf_counter()
        finish(read_annotation(folder / name))
        report(f"three million lines of {name}", seconds=time.perf_counter() - start)
    hits = pl.read_csv(work / "five-million" / "hits.tsv", separator="\t", n_rows=1_000_000, infer_schema_length=None)
    start = time.perf_counter()
    finish(write_table(hits, folder / "hits.tsv"))
    report("a million rows to TSV", seconds=time.perf_counter() - start)
    shutil.rmtree(folder)


def small_jobs(work):
    folder, virus = subfolder(work, "small"), DATA / "flows" / "dengue-454"
    command = flatgui("match", virus / "ref.fa", virus / "input.sff.gz", "-o", "hits.tsv")
    timed(command, folder)
    report("a thousand reads against a virus", seconds=in_turn(folder, f"rm -r flatgui.index && {command}")[0][0])


def run(work):
    if not (work / "library" / "reads.sff").exists():
        race("flows", work / "library", CHROMOSOME, "--tools", "flatgui", "--library", "--reads", 250_000, "--seed", 11)
    for part in (races, long_reads, base_calls, packed_input, threads, growth, tables, small_jobs):
        part(work)
