import csv
import gzip
import io
import random

import pytest

from flatengine.annotation import text_tables
from flatengine.annotation.reading import annotation_format, open_annotation, read_annotation
from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from tests.annotations import annotation_of, gtf
from tests.bam_files import mutations

GTF_ATTRIBUTES = 'gene_id "G"; transcript_id "T"; gene_name "SEPT2";'
# One transcript on the minus strand: exons 81-100 and 201-230, coding from 91 to 210.
DIALECTS = {
    "GTF": "".join(
        f"chr1\tx\t{kind}\t{start}\t{end}\t.\t-\t.\t{GTF_ATTRIBUTES}\n"
        for kind, start, end in [("exon", 201, 230), ("CDS", 201, 210), ("exon", 81, 100), ("CDS", 91, 100)]
    ),
    "GFF3": "##gff-version 3\n"
    "chr1\tx\texon\t201\t230\t.\t-\t.\tParent=transcript:T\n"
    "chr1\tx\tgene\t81\t230\t.\t-\t.\tID=gene:G;Name=SEPT%32\n"
    "chr1\tx\tmRNA\t81\t230\t.\t-\t.\tID=transcript:T;Parent=gene:G\n"
    "chr1\tx\texon\t81\t100\t.\t-\t.\tParent=transcript:T\n"
    "chr1\tx\tCDS\t91\t100\t.\t-\t0\tID=c;Parent=transcript:T\n"
    "chr1\tx\tCDS\t201\t210\t.\t-\t0\tID=c;Parent=transcript:T\n",
    "genePred": "T\tchr1\t-\t80\t230\t90\t210\t2\t80,200,\t100,230,\n",
    "refFlat": "SEPT2\tT\tchr1\t-\t80\t230\t90\t210\t2\t80,200,\t100,230,\n",
    "refGene": "585\tT\tchr1\t-\t80\t230\t90\t210\t2\t80,200,\t100,230,\t0\tSEPT2\tcmpl\tcmpl\t0,0,\n",
    "BED12": "track name=genes\nchr1\t80\t230\tT\t0\t-\t90\t210\t0\t2\t20,30\t0,120\n",
}


def from_spreadsheet(text, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([*line.split("\t"), ""] for line in [*text.splitlines(), "\t\t"])
    return saved.getvalue()


SAVED_AS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac, unfinished": lambda text: text.strip().replace("\n", "\r"),
    "titled": lambda text: "My genes, March 2024\n\nchrom\tfrom\tto\n" + text.replace("\n", "\n\n"),
    "spaces": lambda text: text.replace("\t", "   "),
    "CSV": lambda text: from_spreadsheet(text, ","),
    "semicolons": lambda text: from_spreadsheet(text, ";"),
    "quoted TSV": lambda text: from_spreadsheet(text, "\t"),
    "pasted from Markdown": lambda text: f"```\n{text}```\n",
    "with sequences": lambda text: text + "##FASTA\n>chr1\nACGT\n",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_transcript(tmp_path, dialect):
    annotation = annotation_of(tmp_path, DIALECTS[dialect])
    columns = "contig", "strand", "transcript", "biotype", "coding_start", "coding_end", "exon_starts", "exon_ends"
    assert annotation.format == dialect
    assert annotation.transcripts[columns].rows() == [
        ("chr1", "-", "T", "protein_coding", 91, 210, [81, 201], [100, 230])
    ]
    assert annotation.introns["start", "end"].rows() == [(101, 200)]
    assert annotation.genes["gene_name", "length"].rows() == [
        ("T" if dialect in ("genePred", "BED12") else "SEPT2", 50)
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_file_is_saved_changes_nothing(tmp_path, dialect, way):
    clean = annotation_of(tmp_path, DIALECTS[dialect]).transcripts
    assert annotation_of(tmp_path, SAVED_AS[way](DIALECTS[dialect])).transcripts.equals(clean)


def test_neither_the_order_of_lines_nor_the_chunks_matter(tmp_path, monkeypatch):
    lines = "".join(gtf(f"T{n}", [(n, n + 5), (n + 50, n + 60)], gene=f"G{n // 3}") for n in range(1, 20)).splitlines()
    whole = annotation_of(tmp_path, "\n".join(lines)).transcripts
    random.Random(1).shuffle(lines)
    monkeypatch.setattr(text_tables, "_CHUNK", 300)
    assert annotation_of(tmp_path, "\n".join(lines)).transcripts.equals(whole)


def test_coding_parts_stand_in_for_missing_exons(tmp_path):
    parts = [("5UTR", 1, 9), ("CDS", 10, 30), ("CDS", 61, 90), ("stop_codon", 91, 93)]
    text = "".join(f"c\tx\t{kind}\t{start}\t{end}\t.\t+\t0\t{GTF_ATTRIBUTES}\n" for kind, start, end in parts)
    assert annotation_of(tmp_path, text).exons["start", "end"].rows() == [(1, 30), (61, 93)]


def test_one_name_on_two_contigs_makes_no_intron(tmp_path):
    annotation = annotation_of(tmp_path, gtf("T", [(1, 50)], contig="X") + gtf("T", [(200, 250)], contig="Y"))
    assert (len(annotation.transcripts), len(annotation.introns), len(annotation.genes)) == (2, 0, 1)


def test_a_placeholder_id_joins_no_genes(tmp_path):
    text = gtf("unknown_transcript_1", [(1, 50)], gene="A") + gtf("unknown_transcript_1", [(200, 250)], gene="B")
    assert annotation_of(tmp_path, text).transcripts["gene"].to_list() == ["A", "B"]


def test_transcripts_without_genes_are_joined_by_shared_exon_bases(tmp_path):
    rows = [("A", "+", 0, 100), ("B", "+", 90, 200), ("C", "+", 190, 300), ("D", "-", 0, 100), ("E", "+", 300, 400)]
    text = "".join(f"{name}\tc\t{strand}\t{a}\t{b}\t{b}\t{b}\t1\t{a},\t{b},\n" for name, strand, a, b in rows)
    genes = dict(annotation_of(tmp_path, text).transcripts["transcript", "gene"].rows())
    assert genes == {"A": "A", "B": "A", "C": "A", "D": "D", "E": "E"}


def test_features_without_exons_are_kept(tmp_path):
    text = DIALECTS["GFF3"] + (
        "chr1\t.\tmiRNA_primary_transcript\t500\t600\t.\t+\t.\tID=MI1;Name=ath-MIR1\n"
        "chr1\t.\tmiRNA\t510\t530\t.\t+\t.\tID=MIMAT1;Name=ath-miR1;Derives_from=MI1\n"
        "chr1\t.\ttransposable_element\t700\t900\t.\t+\t.\tID=TE1\n"
        "chr1\t.\tbiological_region\t700\t900\t.\t.\t.\tlogic_name=cpg\n"
    )
    names = annotation_of(tmp_path, text).transcripts["transcript_name", "gene"].rows()
    assert names[1:] == [("ath-MIR1", "MI1"), ("ath-miR1", "MI1"), ("TE1", "TE1")]


def test_plain_bed_is_repeats_unless_its_names_say_otherwise(tmp_path):
    transcripts = annotation_of(
        tmp_path, "c\t0\t300\tMIRb\t0\t+\nc\t1e+03\t1072\ttRNA-Ala\t0\t-\nc\t2000\t2100\n"
    ).transcripts
    assert transcripts["start", "strand", "biotype"].rows() == [
        (1, "+", "repeat"),
        (1001, "-", "tRNA"),
        (2001, ".", "repeat"),
    ]


def test_thousands_may_be_set_apart_unless_by_a_point(tmp_path):
    transcripts = annotation_of(tmp_path, "c\t1,000\t1 200 000\tAlu\nc\t5.0\t90\tL1\n").transcripts
    assert transcripts["start", "end"].rows() == [(6, 90), (1001, 1_200_000)]
    with pytest.raises(FileError, match=r"line 1: the start '1\.000' is not a whole number"):
        annotation_of(tmp_path, "c\t1.000\t2.000\tAlu\n")


def test_genes_are_found_by_place_and_by_name(tmp_path):
    annotation = annotation_of(tmp_path, DIALECTS["GTF"] + gtf("ENST7.2", [(500, 600)], gene="H"))
    assert annotation.region("chr1", 150, 499)["transcript"].to_list() == ["T"]
    assert [annotation.find(text)["gene"].to_list() for text in ("sept2", "ENST7", "(")] == [["G"], ["H"], []]


def test_several_files_take_the_genomes_names(tmp_path):
    genes, repeats = tmp_path / "genes.gff3", tmp_path / "repeats.bed"
    genes.write_text("##sequence-region chr1 1 5000\n" + DIALECTS["GFF3"])
    repeats.write_text("cm7\t0\t6000\tAluY\nother\t0\t10\tAluY\n")
    annotation = finish(open_annotation([genes, repeats], {"CM7": 5000}))
    assert annotation.transcripts["contig", "transcript"].rows() == [("CM7", "AluY"), ("CM7", "T")]
    for note, words in zip(
        annotation.notes, ("equal length", "spelling", "left out: other", "past the end"), strict=True
    ):
        assert words in note


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (">chr1\nACGT\n", "is not an annotation"),
        (DIALECTS["GTF"].encode("utf-16"), "plain UTF-8 text"),
        (DIALECTS["GTF"].replace("\t201\t230", "\t201\tx", 1), "line 1: the end 'x'"),
        (DIALECTS["GTF"] + "chr1\tx\texon\t5", "line 5: too few columns"),
        (DIALECTS["GTF"].replace("\t81\t", "\t8.1\t"), "line 3: the start '8.1' is not a whole number"),
        (DIALECTS["GTF"].replace("\t81\t", "\t181\t"), "line 3: the end is before the start"),
        (DIALECTS["GTF"] + "chr1\tx\texon\t5\t9\t.\t+\t.\tnote 1", "line 5: there is neither"),
        (DIALECTS["refFlat"].replace("\t2\t", "\t3\t"), "line 1: the lists do not hold 3 exons"),
        (DIALECTS["BED12"].replace("0,120", "120,0"), "line 2: exons are out of order"),
        ("chr1\tx\tchromosome\t1\t900\t.\t.\t.\tID=chr1\n", "has no genes"),
    ],
)
def test_a_bad_file_is_told_where_and_why(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        annotation_of(tmp_path, text)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_damaged_file_is_refused_or_read_soundly(tmp_path, dialect):
    for data in mutations(DIALECTS[dialect].encode() * 2, 40):
        try:
            annotation = annotation_of(tmp_path, data)
        except FileError:
            continue
        assert annotation.intron_lengths.min(initial=1) > 0 and len(annotation.genes) > 0


@pytest.mark.parametrize(
    ("name", "transcripts", "introns"),
    [
        ("augustus-braker.gtf", 56, 163),
        ("ensembl-grch37.gtf", 143, 180),
        ("ensembl-grch38.gff3", 177, 230),
        ("flybase-r6.gff3", 140, 227),
        ("gencode-v38.gff3", 103, 140),
        ("gencode.gtf", 105, 156),
        ("itag-tomato.gff3", 140, 267),
        ("ncbi-refseq.gff3", 4, 37),
        ("ncbi-refseq.gtf", 48, 106),
        ("stringtie.gtf", 109, 574),
        ("tair10.gff3", 178 + 1, 325),  # one has only a pseudogenic exon
        ("ucsc-knownGene.bed", 828, 2543),
        ("ucsc-refFlat.txt", 356, 557),
        ("ucsc-refGene-spaces.txt", 23, 130),
        ("ucsc-refGene.txt", 110, 315),
    ],
)
def test_public_annotations(shared, name, transcripts, introns):
    path = shared / "rna" / "dialects" / name
    annotation = finish(read_annotation(path))
    assert (len(annotation.transcripts), len(annotation.introns)) == (transcripts, introns)
    assert annotation_format(path) == annotation.format
