"""What variants do to genes: cases worked by hand, on both strands and in every dialect, and Biopython's codes."""

import re

import numpy as np
import polars as pl
import pytest
from Bio.Data import CodonTable
from Bio.SeqUtils import seq1

from flatengine.annotation.proteins.changes import CodingSequence
from flatengine.annotation.proteins.effects import variant_effects
from flatengine.annotation.proteins.genetic_codes import translate
from flatengine.annotation.proteins.open_frames import sole_open_frame
from flatengine.annotation.reading import open_annotation
from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import finish
from flatengine.genome.names import contig_lengths
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.simulator.sequences import random_bases
from tests.variant_rows import variant

# Met Lys Lys Thr|Gly Trp Leu Leu Tyr stop, with an intron after the first base of Gly.
#         1    6    11 14 17 20 23 24              40 42 45 48 51 54 57   62
GENE = "CCCCC" "CTCCA" "ATGAAAAAGACCG" "GTAAGTCTCTCTTCAG" "GCTGGCTGCTGTACTAA" "ACTCT" "CCCCC"  # fmt: skip
EXONS, CODING = [(6, 23), (40, 61)], [(11, 23), (40, 56)]
CASES = [  # position, bases replaced, alt
    (2, 1, "T", "intergenic", None),
    (7, 1, "G", "5′ UTR", None),
    (9, 2, "C", "5′ UTR", None),  # either A of AATG is lost, and the start is whole
    (12, 1, "C", "start lost", "p.Met1?"),
    (16, 1, "G", "synonymous", "p.Lys2="),
    (21, 1, "T", "missense", "p.Thr4Ile"),
    (14, 1, "T", "stop gained", "p.Lys2Ter"),
    (13, 2, "G", "frameshift", "p.Lys3fs"),
    (13, 4, "G", "in-frame", "p.Lys3del"),
    (13, 1, "GAAA", "in-frame", "p.Lys3dup"),
    (19, 1, "GCAT", "in-frame", "p.Lys3_Thr4insHis"),
    (23, 1, "C", "missense", "p.Gly5Arg"),
    (40, 1, "A", "missense", "p.Gly5Asp"),
    (22, 2, "C", "frameshift", "p.Gly5fs"),  # either G of GGT is lost, and the donor is whole
    (25, 1, "C", "splice site", None),
    (38, 1, "C", "splice site", None),
    (30, 1, "G", "intron", None),
    (54, 1, "C", "stop lost", "p.Ter10Gln"),
    (55, 1, "G", "synonymous", "p.Ter10="),
    (54, 2, "T", "3′ UTR", None),
    (59, 1, "A", "3′ UTR", None),
]


def gff(kind, ranges, attributes, strand="+", phase=0, contig="chr1"):
    return "".join(f"{contig}\t.\t{kind}\t{a}\t{b}\t.\t{strand}\t{phase}\t{attributes}\n" for a, b in ranges)


def written(dialect, strand):
    def placed(ranges):
        return ranges if strand == "+" else [(len(GENE) + 1 - b, len(GENE) + 1 - a) for a, b in ranges[::-1]]

    exons, coding = placed(EXONS), placed(CODING)
    if dialect == "GFF3":
        whole = gff("mRNA", [(exons[0][0], exons[-1][1])], "ID=t", strand)
        return whole + gff("exon", exons, "Parent=t", strand) + gff("CDS", coding, "ID=c;Parent=t", strand)
    if dialect == "GTF":
        parts = {"exon": exons, "CDS": placed([(11, 23), (40, 53)]), "stop_codon": placed([(54, 56)])}
        return "".join(gff(kind, own, 'gene_id "t"; transcript_id "t";', strand) for kind, own in parts.items())
    (a, b), (c, d) = exons
    thick = f"{coding[0][0] - 1}\t{coding[-1][1]}"
    if dialect == "genePred":
        return f"t\tchr1\t{strand}\t{a - 1}\t{d}\t{thick}\t2\t{a - 1},{c - 1},\t{b},{d},\n"
    return f"chr1\t{a - 1}\t{d}\tt\t0\t{strand}\t{thick}\t0\t2\t{b - a + 1},{d - c + 1},\t0,{c - a},\n"


def left_aligned(sequence, position, length, alt):
    """The same change on the other strand."""
    changed = reverse_complement(sequence[: position - 1] + alt + sequence[position - 1 + length :])
    other, gain = reverse_complement(sequence), len(alt) - length
    if not gain:
        return variant(other, len(other) + 1 - position, reverse_complement(alt))
    lost, gained = max(-gain, 0), max(gain, 0)
    first = next(n for n in range(1, len(other)) if other[n + lost :] == changed[n + gained :])
    return variant(other, first, changed[first - 1 : first + gained], 1 + lost)


@pytest.fixture
def effects(make_genome, tmp_path):
    def find(sequence, text, rows, contig="chr1"):
        genome = make_genome({contig: sequence})
        (path := tmp_path / "genes.txt").write_text(text)
        annotation = finish(open_annotation([path], contig_lengths(genome))) if text else None
        return variant_effects(pl.DataFrame(rows, VARIANTS).with_columns(contig=pl.lit(contig)), genome, annotation)

    return find


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("dialect", ["GFF3", "GTF", "genePred", "BED12"])
def test_a_spliced_gene(effects, dialect, strand):
    rows = [
        variant(GENE, position, alt, length) if strand == "+" else left_aligned(GENE, position, length, alt)
        for position, length, alt, *_ in CASES
    ]
    found = effects(GENE if strand == "+" else reverse_complement(GENE), written(dialect, strand), rows)
    assert found["effect", "protein_change"].rows() == [case[3:] for case in CASES]


@pytest.mark.parametrize(
    ("edit", "effect", "words"),
    [
        ((3, 3, ""), "in-frame", "p.Lys2del"),
        ((7, 3, ""), "in-frame", "p.Thr3_Trp4delinsArg"),
        ((3, 6, ""), "in-frame", "p.Lys2_Thr3del"),
        ((6, 0, "TAG"), "stop gained", "p.Thr3Ter"),
        ((3, 0, "T"), "frameshift", "p.Lys2Ter"),
        ((12, 3, ""), "stop lost", "p.Ter5ext"),
        ((12, 1, ""), "stop lost", "p.Ter5Asn"),
        ((13, 0, "G"), "synonymous", "p.Ter5="),
        ((5, 2, "TT"), "missense", "p.Lys2_Thr3delinsAsnSer"),
    ],
)
def test_the_names_of_changes(edit, effect, words):
    assert CodingSequence("ATGAAAACCTGGTAACCC", "MKTW*", 1).changed(*edit)[:2] == (effect, words)


def applied(protein, words):
    """The protein that HGVS's words make of it, up to its first stop."""
    first, last, action, gained = re.fullmatch(r"p\.\D+(\d+)(?:_\D+(\d+))?(=|dup|delins|del|ins|)(.*)", words).groups()
    first, last, gained = int(first) - 1, int(last or first), seq1(gained)
    own = protein[first:last]
    new = {"=": own, "dup": 2 * own, "ins": own[0] + gained + own[1:]}.get(action, gained)
    return (protein[:first] + new + protein[last:]).split("*")[0]


def test_a_name_tells_what_translating_the_whole_sequence_gives():
    rng = np.random.default_rng(2)
    for _ in range(3_000):
        bases = f"ATG{''.join(rng.choice(['AAA', 'AAG', 'TAC', 'GAA', 'TGG'], 8))}TAA{random_bases(30, rng)}"
        offset, deleted, inserted = rng.integers(3, 21), rng.integers(7), random_bases(rng.integers(7), rng)
        if not (deleted or inserted):
            continue
        old, new = translate(bases[:30]), translate(bases[:offset] + inserted + bases[offset + deleted :])
        effect, words, *_ = CodingSequence(bases, old, 1).changed(offset, deleted, inserted)
        if (len(inserted) - deleted) % 3 == 0:
            assert applied(old, words) == new.split("*")[0], words
        elif effect == "frameshift":
            residue = int(re.search(r"\d+", words)[0])
            assert old[: residue - 1] == new[: residue - 1] and old[residue - 1] != new[residue - 1]


def test_a_virus_with_a_slipping_ribosome_and_overlapping_genes(effects):
    """As NCBI writes a coronavirus: two proteins under one gene, of which one reads base 9 twice."""
    sequence = "ATGAATGGC" "GGTTTGCATAAGTAG" "CC"  # fmt: skip
    text = gff("gene", [(1, 23)], "ID=gene-1;Name=ORF1ab") + gff("gene", [(5, 25)], "ID=gene-2;Name=X")
    text += gff("CDS", [(1, 9), (9, 20)], "ID=cds-long;Parent=gene-1") + gff("CDS", [(1, 9)], "ID=cds-a;Parent=gene-1")
    text += gff("CDS", [(5, 25)], "ID=cds-x;Parent=gene-2")
    found = effects(sequence, text, [variant(sequence, 14, "A"), variant(sequence, 9, "A")])
    assert found["position", "gene_name", "protein_change"].rows() == [
        (14, "ORF1ab", "p.Phe5Leu"),
        (14, "X", "p.Cys4Ser"),
        (9, "X", "p.Ala2Glu"),
        (9, "ORF1ab", "p.Gly3_Arg4="),
    ]


@pytest.mark.parametrize(
    ("contig", "attributes", "words"),
    [("chr1", "", "p.Trp3Ter"), ("chr1", ";transl_table=2", "p.Trp3="), ("chrM", "", "p.Trp3=")],
)
def test_the_code_of_mitochondria(effects, contig, attributes, words):
    sequence = "ATGTGATGGTAA"
    text = gff("CDS", [(1, 12)], f"ID=cox{attributes}", contig=contig)
    assert effects(sequence, text, [variant(sequence, 9, "A")], contig)["protein_change"].item() == words


@pytest.mark.parametrize("ranges", [[(10, 21)], [(10, 15), (1, 6)]])
def test_a_gene_across_the_origin(effects, ranges):
    sequence = "ACCTAA" "CCC" "ATGAAA"  # fmt: skip
    found = effects(sequence, gff("CDS", ranges, "ID=g", contig="plasmid"), [variant(sequence, 2, "T")], "plasmid")
    assert found["protein_change"].to_list() == ["p.Thr3Ile"]


def test_a_coding_sequence_that_lacks_its_start_has_a_phase(effects):
    sequence = "CCACCTGGTAA"
    found = effects(sequence, gff("CDS", [(1, 11)], "ID=g", phase=2), [variant(sequence, 4, "T")])
    assert found["protein_change"].item() == "p.Thr2Ile"


def test_the_codes_are_those_of_biopython():
    for number in set(CodonTable.unambiguous_dna_by_id) - {27, 28, 31, 32}:  # in these a stop is also an amino acid
        table = CodonTable.unambiguous_dna_by_id[number]
        codons = table.forward_table | dict.fromkeys(table.stop_codons, "*")
        assert translate("".join(codons), number) == "".join(codons.values()), number


def test_without_an_annotation_one_long_open_frame_is_the_gene(effects):
    rng = np.random.default_rng(1)
    codons = [codon for codon in (random_bases(3, rng) for _ in range(400)) if translate(codon) != "*"]
    sequence = f"CCTAACCCATGACC{''.join(codons)}TAACCCC"
    found = effects(sequence, "", [variant(sequence, 2, "T"), variant(sequence, 13, "T")])
    assert found["gene", "gene_name", "protein_change"].rows() == [(f"chr1:9-{len(sequence) - 4}", "ORF", "p.Thr2Ile")]
    assert sole_open_frame(reverse_complement(sequence)) == (5, len(sequence) - 8, True)
    assert not any(sole_open_frame(random_bases(length, rng)) for length in [0, 5, *range(100, 1000, 10)])
