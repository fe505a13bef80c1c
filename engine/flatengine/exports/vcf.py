"""Variants as a VCF file, which is indexed if it is compressed."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.bam import bgzf
from flatengine.bam.index import BAI_DEPTH, IndexPart, compressed, index_depth, tabix_bytes
from flatengine.bam.names import legal_contigs, legal_value
from flatengine.core.files import open_output, whole_output, writing
from flatengine.core.jobs import Job, Progress
from flatengine.core.version import __version__
from flatengine.exports.contig_names import distinct_contigs
from flatengine.exports.depths import depths_at
from flatengine.exports.destinations import with_index
from flatengine.exports.vcf_lines import DOUBTFUL, FORMAT, INFO, REVIEW, numbered_alleles, vcf_lines
from flatengine.genome.names import some_of
from flatengine.matcher.summary import Ploidy
from flatengine.runs.matching.run import MatchRun
from flatengine.tables.text import as_lines
from flatengine.verdicts import VARIANTS

_CELLS = 200_000  # lines times samples that are made at once
# Only what would break a line. Names such as A/Perth/16/2009(H3N2) stay, or bcftools would not find them in the FASTA.
_NOT_IN_CONTIG = re.compile(r'^[#\[]|[,<>"\s]')
_COLUMNS = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")


def _header(contigs: pl.DataFrame, ploidies: dict[str, Ploidy], keys: list[str]) -> bytes:
    """Like a BAM file's it holds no path or date, and is the same wherever it is made."""
    fields = {"INFO": INFO, "FORMAT": {key: (FORMAT | REVIEW)[key] for key in keys}}
    lines = [
        "##fileformat=VCFv4.2",
        f"##source=FlatGUI {__version__}",
        *(f"##contig=<ID={name},length={length}>" for name, length in contigs.select("name", "length").iter_rows()),
        '##FILTER=<ID=PASS,Description="Called, or accepted in review">',
        f'##FILTER=<ID={DOUBTFUL},Description="Too improbable to be called in any sample">',
        *(
            f'##{kind}=<ID={key},Number={number},Type={values},Description="{meaning}">'
            for kind, declared in fields.items()
            for key, (number, values, meaning) in declared.items()
        ),
        "\t".join([*_COLUMNS, *map(legal_value, ploidies)]),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _write_indexed(path: Path, header: bytes, parts: Iterable[pl.DataFrame], contigs: pl.DataFrame) -> Job[None]:
    depth = index_depth(dict(contigs.select("name", "length").iter_rows()))
    index, stale = with_index(path, "vcf")[1:][:: 1 if depth == BAI_DEPTH else -1]
    nothing = np.empty(0, np.int64)
    indexed = [IndexPart.of_ranges(nothing, nothing, nothing, np.zeros(1, np.int64), depth)]  # it needs at least one
    with whole_output(index) as index_draft, whole_output(path) as draft, draft.open("wb") as file:
        file.writelines(bgzf.compress(memoryview(header)))
        for lines in parts:
            yield Progress(f"Writing {path.name}")
            bounds = np.append(0, (lines["text"].str.len_bytes().to_numpy().astype(np.int64) + 1).cumsum())
            blocks, offsets = compressed(as_lines(lines.select("text")), bounds)
            starts = lines["position"].to_numpy() - 1
            ends = starts + lines["ref"].str.len_bytes().to_numpy()
            indexed.append(
                IndexPart.of_ranges(lines["order"].to_numpy(), starts, ends, offsets, depth).moved(file.tell())
            )
            file.write(blocks)
        file.write(bgzf.END_BLOCK)
        index_draft.write_bytes(tabix_bytes(indexed, contigs["name"].to_list(), depth))
    with writing(stale):
        stale.unlink(missing_ok=True)


def write_vcf(run: MatchRun, path: Path, sample: str | None = None, only: pl.LazyFrame | None = None) -> Job[list[str]]:
    """With `only`, just the alleles that those rows have. Returns notes for the user."""
    named = distinct_contigs(run.stored)
    named = named.with_columns(own_name="name", name=pl.Series(legal_contigs(named["name"].to_list(), _NOT_IN_CONTIG)))
    contigs = named.filter(pl.col("length") > 0)
    contigs = contigs.with_columns(order=pl.int_range(pl.len()))
    ploidies = {each.library: each.ploidy for each in run.summary.ploidies if sample in (None, each.library)}
    variants = run.variants(sample, include_rejected=True, include_uncalled=True)
    wanted = variants if only is None else variants.join(only.collect(), VARIANTS.columns, "semi")
    alleles = numbered_alleles(wanted, contigs)
    is_reviewed = variants["verdict"].is_not_null().any() or variants["note"].is_not_null().any()
    keys = [*FORMAT, *(REVIEW if is_reviewed else ())]

    def parts() -> Iterator[pl.DataFrame]:
        for _, some in alleles.group_by(pl.col("line") // max(_CELLS // len(ploidies), 1), maintain_order=True):
            yield vcf_lines(some, variants, ploidies, keys, partial(depths_at, run))

    header = _header(contigs, ploidies, keys)
    if path.suffix == ".gz":
        yield from _write_indexed(path, header, parts(), contigs)
    else:
        with open_output(path) as file:
            file.write(header)
            for lines in parts():
                yield Progress(f"Writing {path.name}")
                file.write(as_lines(lines.select("text")))
    renamed = [*contigs.select("own_name", "name").iter_rows(), *((name, legal_value(name)) for name in ploidies)]
    changed = [f"{old} is {new}" for old, new in renamed if old != new]
    return [f"VCF forbids some characters in names, so {some_of(changed)}."] if changed else []
