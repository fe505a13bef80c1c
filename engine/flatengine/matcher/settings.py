"""What a user can choose about matching. `core/settings.py` says what derives from each declaration."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from flatengine.core.limits import MAX_LOCI
from flatengine.core.settings import (
    Choice,
    File,
    Genome,
    IndexFolder,
    Instance,
    Pair,
    PositiveNumber,
    Setting,
    Several,
    Switch,
    Text,
    WholeNumber,
)
from flatengine.kits.catalogue import BARCODE_LISTS, typed_adapter
from flatengine.reads.typed_order import typed_order
from flatengine.samples.table import Sample

_FOUND = "found from the reads"
_MOST_LOCI = 10_000  # A guess: the work on one flowgram grows with the square of its loci.


def _adapter(end: str) -> Setting:
    """Its value is the bases, or "" where the user says that there is none."""
    values = Text("SEQ", "a sequence or 'none'", partial(typed_adapter, end=f"{end}'"))
    return Setting(f"{end}′ adapter", f"The bases of the {end}' adapter, or 'none'.", values, "library", _FOUND)


@dataclass(frozen=True)
class MatchSettings:
    genome: Genome
    reads: Annotated[
        tuple[Path, ...],
        Setting("Reads", "SFF, Ion or Ultima BAM, text flowgrams, FASTQ or FASTA.", Several(File("READS"))),
    ]
    references: Annotated[
        tuple[Path, ...],
        Setting(
            "References",
            "Sequences to search beside the genome, such as transcripts or known miRNAs.",
            Several(File("FASTA")),
            "files",
            keyword="reference",
        ),
    ] = ()
    annotations: Annotated[
        tuple[Path, ...],
        Setting(
            "Annotations",
            "GTF, GFF3, genePred or BED, with which to label the hits.",
            Several(File("FILE")),
            "files",
            keyword="annotation",
        ),
    ] = ()
    index: IndexFolder = None
    model: Annotated[
        Path | None,
        Setting(
            "Signal model", "A signal model from `flatgui fit`.", File("MODEL.json"), "files", "fitted to each file"
        ),
    ] = None
    adapter5: Annotated[str | None, _adapter("5")] = None
    adapter3: Annotated[str | None, _adapter("3")] = None
    barcodes: Annotated[
        str | None,
        Setting(
            "Barcodes",
            f"A built-in list ({', '.join(BARCODE_LISTS)}), or 'none'. A sample sheet also names the libraries.",
            Text(
                "LIST",
                "a list's name, a sample sheet's path or 'none'",
                labels={name: name for name in ("none", *BARCODE_LISTS)},
            ),
            "library",
            "from the sample sheet, or the reads",
        ),
    ] = None
    random_bases: Annotated[
        tuple[int, int] | None,
        Setting(
            "Random bases",
            "How many random bases the kit puts before and after the insert, such as 4 and 4.",
            Pair(WholeNumber(0, 32), ("N5", "N3")),
            "library",
            _FOUND,
        ),
    ] = None
    flow_order: Annotated[
        str | None,
        Setting(
            "Flow order",
            "The order of the flows, such as TACG, for text flowgrams that store none.",
            Text("BASES", "a sequence of A, C, G and T", lambda text: typed_order(text) or None),
            "library",
            "the file's own, or the best fit",
        ),
    ] = None
    min_length: Annotated[
        int,
        Setting("Minimum insert length", "Shorter inserts are counted, but not matched.", WholeNumber(1), "hits"),
    ] = 18
    e_value: Annotated[
        float | None,
        Setting(
            "E-value threshold",
            "Report the hits up to this E-value (the expected number of matches by chance), as Vacic et al. do.",
            PositiveNumber("E"),
            "hits",
            "none: the likelihood ratio decides",
        ),
    ] = None
    null: Annotated[
        Literal["markov", "paper"],
        Setting(
            "Null model",
            "The null model of scores and E-values. The paper's understates matches by chance.",
            Choice(
                {"markov": "a Markov chain of the genome's bases", "paper": "independent run lengths, as in the paper"}
            ),
            "hits",
        ),
    ] = "markov"
    all_loci: Annotated[
        bool,
        Setting(
            "Loci of a read",
            "Whether to list every locus above the threshold, and not only those near a read's best.",
            Switch("those near its best", "all above the threshold"),
            "hits",
        ),
    ] = False
    max_loci: Annotated[
        int,
        Setting(
            "Most loci of a read",
            "A read with more loci is set aside as repetitive: it is counted, but has no hits.",
            WholeNumber(1, _MOST_LOCI),
            "hits",
        ),
    ] = MAX_LOCI
    keep: Annotated[
        Literal["all", "exact", "non-exact"],
        Setting(
            "Hits to keep",
            "Which hits are written. The other reads are still counted.",
            Choice({"all": "all", "exact": "only exact hits", "non-exact": "only those of reads with no exact hit"}),
            "hits",
        ),
    ] = "all"
    call_variants: Annotated[
        Literal["auto", "yes", "no"],
        Setting(
            "Call variants",
            "Whether to call substitutions and indels. By default they are called unless the reads are small RNAs.",
            Choice({"auto": "unless the reads are small RNAs", "yes": "yes", "no": "no"}),
            "variants",
        ),
    ] = "auto"
    ploidy: Annotated[
        Literal[1, 2] | None,
        Setting(
            "Ploidy",
            "Copies of the genome in each sample. With a number, no minority is called.",
            Choice({1: "haploid", 2: "diploid"}),
            "variants",
            _FOUND,
        ),
    ] = None
    samples: Annotated[
        tuple[Sample, ...],
        Setting("Samples", "Any other file of the reads is a sample by itself.", Several(Instance(Sample))),
    ] = ()

    def of_file(self, path: Path) -> "MatchSettings":
        """With only the lanes that lie in one file, since each file may have barcodes of its own."""
        own = ((each, tuple(lane for lane in each.lanes if lane.reads == path)) for each in self.samples)
        return replace(self, samples=tuple(replace(each, lanes=lanes) for each, lanes in own if lanes))

    @property
    def inputs(self) -> list[Path]:
        """Every file that a run may read."""
        sheet = Path(self.barcodes) if self.barcodes else None
        return [*filter(None, (self.genome, *self.reads, *self.references, *self.annotations, self.model, sheet))]
