"""A simulated experiment with a gene for each kind of splicing event, on each strand."""

from dataclasses import dataclass, replace
from itertools import product

from flatengine.core.bases import reverse_complement
from flatengine.simulator.pairs import Transcript, simulate_pairs
from tests.transcriptomes import Builder, lane_of

# A gene's pieces along the RNA, with their lengths; and those that the included form has, and the excluded. A capital
# is only ever exon, and a small letter begins with a donor and ends with an acceptor.
LAYOUTS = {
    "skipped exon": ({"A": 250, "i": 150, "B": 90, "j": 170, "C": 250}, "ABC", "AC"),
    "skipped exons": ({"A": 250, "i": 150, "B": 60, "j": 120, "C": 70, "k": 130, "D": 250}, "ABCD", "AD"),
    "mutually exclusive exons": ({"A": 250, "i": 150, "B": 90, "j": 120, "C": 70, "k": 130, "D": 250}, "ABD", "ACD"),
    "alternative donor": ({"A": 250, "i": 45, "j": 150, "B": 250}, "AiB", "AB"),
    "alternative acceptor": ({"A": 250, "i": 150, "j": 45, "B": 250}, "AjB", "AB"),
    "retained intron": ({"A": 250, "i": 140, "B": 250}, "AiB", "AB"),
    "alternative first exon": ({"A": 250, "i": 200, "B": 250, "j": 150, "C": 250}, "BC", "AC"),
    "alternative last exon": ({"A": 250, "i": 150, "B": 250, "j": 200, "C": 250}, "AB", "AC"),
}
SHARES = {"control": 0.75, "cold": 0.3, "heat": 0.75}
SAMPLES = {"control1": "control", "control2": "control", "cold1": "cold", "cold2": "cold", "heat1": "heat"}


@dataclass(frozen=True)
class Gene:
    event: str
    included: Transcript
    excluded: Transcript


def _gene(builder, event, strand):
    lengths, *forms = LAYOUTS[event]
    pieces = {name: (builder.random if name.isupper() else builder.intron)(size) for name, size in lengths.items()}
    if strand == "-":
        pieces = {name: reverse_complement(bases) for name, bases in reversed(pieces.items())}
    exons = [[], []]
    for name, bases in pieces.items():
        start = len(builder.sequence) + 1
        builder.sequence += bases
        for own in (own for own, form in zip(exons, forms, strict=True) if name in form):
            own.append((own.pop()[0] if own and own[-1][1] == start - 1 else start, len(builder.sequence)))
    builder.sequence += builder.random(500)
    name = f"{event.replace(' ', '_')}{strand}"
    builder.transcripts += [Transcript(name, builder.contig, strand, tuple(own)) for own in exons]
    return Gene(event, *builder.transcripts[-2:])


def write_study(folder, pairs=2500):
    """genome.fa, genes.gtf and samples.tsv. Returns the genes."""
    builder = Builder(seed=3)
    genes = [_gene(builder, event, strand) for event, strand in product(LAYOUTS, "+-")]
    (folder / "genome.fa").write_text(f">{builder.contig}\n{builder.sequence}\n")
    (folder / "genes.gtf").write_text(
        "".join(
            f'{each.contig}\tt\texon\t{start}\t{end}\t.\t{each.strand}\t.\tgene_id "{each.name}"; '
            f'transcript_id "{at}";\n'
            for at, each in enumerate(builder.transcripts)
            for start, end in each.exons
        )
    )
    rows = ["sample\tgroup\treads\tmates"]
    for seed, (sample, group) in enumerate(SAMPLES.items()):
        forms = [replace(gene.included, expression=SHARES[group]) for gene in genes]
        forms += [replace(gene.excluded, expression=1 - SHARES[group]) for gene in genes]
        lane = lane_of(folder, simulate_pairs(builder.contigs, forms, pairs, seed, insert_size=(160, 30)), sample)
        rows.append(f"{sample}\t{group}\t{lane.reads.name}\t{lane.mates.name}")
    (folder / "samples.tsv").write_text("\n".join(rows) + "\n")
    return genes
