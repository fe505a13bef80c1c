"""Whether real signals earn their keep: real reads cut to 22 bases, against bowtie with one mismatch.

The truth is bwa mem's alignment of the whole read. The genome is the reads' references with Arabidopsis chromosome 1.
"""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pysam

from flatengine.core.bases import decode
from flatengine.core.jobs import Workers, finish
from flatengine.genome.index import open_genome
from flatengine.libprep.trim.inserts import INSERT
from flatengine.matcher.calibration.calibration import calibrate
from flatengine.matcher.scoring.inserts import call_inserts
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flowgrams.opening import open_flows
from tests.benchmarks.real_reads import FLOW_SETS, PLACE, overlapping, places
from tests.benchmarks.running import CHROMOSOME, DATA, report, subfolder, timed, words

BASES = 22
STRICT_E_VALUE = 1e-4  # about what one mismatch allows by chance in 22 bases here


def _write_calls(inserts, path):
    path.write_text("".join(f">{row}\n{decode(inserts.called.row(row))}\n" for row in range(len(inserts.bounds))))


def _windows(record, flows):
    """(first flow, last flow, start, end, kind) of each window. They are cut between flows, so a few are longer."""
    pairs = record.get_aligned_pairs(with_seq=True)[:: -1 if record.is_reverse else 1]
    columns = [number for number, (at, _, _) in enumerate(pairs) if at is not None]
    cuts = [0, *np.flatnonzero(np.diff(flows)) + 1, len(flows)]
    first = 0
    for end in cuts:
        if end - first < BASES:
            continue
        own = pairs[columns[first] : columns[end - 1] + 1]
        if own[0][1] is not None and own[-1][1] is not None:
            gaps = sum(None in pair[:2] for pair in own)
            substituted = any(base and base.islower() for _, _, base in own)
            kind = "other" if substituted or gaps > 2 else "run length" if gaps else "clean"
            yield flows[first], flows[end - 1], *sorted((own[0][1] + 1, own[-1][1] + 1)), kind
        first = end


def _cut(reads, whole, folder):
    _write_calls(whole, folder / "whole.fa")
    timed("bwa mem -t 2 -o whole.sam bwa whole.fa", folder)
    rows = []
    for record in pysam.AlignmentFile(folder / "whole.sam"):
        if not record.is_supplementary and record.mapping_quality >= 20:
            number = int(record.query_name)
            flows = whole.called_flows[whole.called.offsets[number] : whole.called.offsets[number + 1]]
            place = record.reference_name, "+-"[record.is_reverse]
            rows += [(number, *place, *map(int, window[:4]), window[4]) for window in _windows(record, flows)]
    truth = pl.DataFrame(rows, ["number", "contig", "strand", "first", "last", "start", "end", "kind"], orient="row")
    bounds = np.zeros(len(truth), INSERT)
    bounds["first"], bounds["last"] = truth["first"], truth["last"]
    return (
        truth.with_columns(read=pl.int_range(pl.len()).cast(pl.String)),
        reads.values.take(truth["number"].to_numpy()),
        bounds,
    )


def _matches(search, inserts, costs, folder):
    def loci(search):
        hits = search.find(inserts, costs, np.arange(len(inserts.bounds))).hits
        reads = pl.Series(hits["read"].copy()).cast(pl.String)
        return References(search.references, None).loci(hits).with_columns(read=reads).select(PLACE)

    strict = replace(search, settings=replace(search.settings, e_value=STRICT_E_VALUE))
    _write_calls(inserts, folder / "windows.fa")
    timed("bowtie -p 2 -f -v 1 -a --best --strata -m 300 -S -x bowtie windows.fa bowtie.sam", folder)
    return {"flatgui": loci(search), "strict": loci(strict), "bowtie": places(folder / "bowtie.sam")}


def run(work):
    folder, totals = subfolder(work, "cut-reads"), defaultdict(Counter)
    references = words(CHROMOSOME, *(DATA / "flows" / name for name in dict.fromkeys(FLOW_SETS.values())))
    if not (folder / "bowtie.1.ebwt").exists():
        timed(f'for file in {references}; do gzip -dcf "$file"; echo; done > genome.fa', folder)
        timed("bwa index -p bwa genome.fa && bowtie-build --threads 2 genome.fa bowtie", folder)
    genome = finish(open_genome(folder / "genome.fa", Workers(ThreadPoolExecutor(2), 2), folder / "flatgui.index"))
    for name in FLOW_SETS:
        reads = next(open_flows(DATA / "flows" / name).batches(50_000_000))
        search = FlowgramSearch(MatchSettings(genome.path, ()), (genome,), reads.run.order)
        calibration, _ = calibrate(reads, search, None)
        search, whole = replace(search, min_odds=calibration.min_odds), calibration.inserts(reads)
        truth, values, bounds = _cut(reads, whole, folder)
        inserts, total = call_inserts(values, whole.order, bounds, calibration.costs), totals[reads.run.platform]
        miscalled = truth.filter(kind="run length")
        total.update(windows=len(truth), miscalled=len(miscalled))
        for tool, hits in _matches(search, inserts, calibration.costs, folder).items():
            total[f"{tool}_found"] += len(overlapping(miscalled, hits))
        for tool, hits in _matches(search, inserts.complemented(), calibration.costs.complemented(), folder).items():
            total[f"{tool}_decoys"] += hits["read"].n_unique()
    for platform, total in totals.items():
        report(f"{platform} windows", **total)
