"""What GTF and GFF3 allow, beyond the files of the large databases."""

import pytest

from flatengine.annotation.model import Annotation
from flatengine.annotation.reading import open_annotation
from flatengine.core.jobs import finish
from tests.annotations import annotation_of, gtf
from tests.engine.annotation.test_reading import SAVED_AS


def rows(*features, contig="c", strand="+"):
    return "".join(f"{contig}\tx\t{kind}\t{a}\t{b}\t.\t{strand}\t.\t{text}\n" for kind, a, b, text in features)


def names(annotation):
    return annotation.transcripts["gene", "transcript", "gene_name"].rows()


def on_genome(folder, text, lengths):
    (folder / "genes.txt").write_text(text)
    return finish(open_annotation([folder / "genes.txt"], lengths))


GTF_ATTRIBUTES = {
    'gene_id "PHT1;1"; transcript_id "PHT1;1.1"; gene_name "CYCD3;1";': ("PHT1;1", "PHT1;1.1", "CYCD3;1"),
    'gene_id "A"; transcript_id "T"; note "by a gene prediction method";': ("A", "T", "A"),
    'note "x; gene_id B; transcript_id U; gene y"; gene_id "A"; transcript_id "T"': ("A", "T", "A"),
    'ref_gene_id "B"; old-gene_id "C"; gene_id "A"; transcript_id "T"; host.gene "H";': ("A", "T", "A"),
    'gene_id "A"; transcript_id ""; gene_name ""; gene "heat shock 70, #2";': ("A", "A", "heat shock 70, #2"),
    "gene_id A ; level 2;transcript_id T; note a gene model": ("A", "T", "A"),
    'gene_id "A" transcript_id "T" gene_name "ID=5"': ("A", "T", "ID=5"),
    'gene_id "A"; transcript_id "T"; # checked; gene model': ("A", "T", "A"),
}
GFF3_ATTRIBUTES = {
    "ID=T;Name=CYCD3%3B1": ("T", "T", "CYCD3;1"),
    "Note=was gene_id 5 with Name=B;old-ID=U;ID=T": ("T", "T", "T"),
    'ID="T"; Name="CYCD3;1"': ("T", "T", "CYCD3;1"),
    "ID=T%2C1;Name=5S rRNA+": ("T,1", "T,1", "5S rRNA+"),
    "gene_id=A;transcript_id=T": ("A", "T", "A"),
}


@pytest.mark.parametrize(("attributes", "expected"), (GTF_ATTRIBUTES | GFF3_ATTRIBUTES).items())
def test_values_are_read_whole_and_only_from_their_own_keys(tmp_path, attributes, expected):
    text = rows(("exon", 1, 50, attributes))
    for save in (str, *(SAVED_AS[way] for way in ("spaces", "CSV", "semicolons", "quoted TSV"))):
        assert names(annotation_of(tmp_path, save(text))) == [expected]


def test_a_table_that_r_wrote_with_its_defaults_is_read(tmp_path):
    text = r'"c" "x" "exon" 1 50 "." "+" "." "gene_id \"A;1\"; transcript_id \"T\""'
    assert names(annotation_of(tmp_path, text)) == [("A;1", "T", "A;1")]


def test_gtf_names_may_stand_on_the_genes_or_the_transcripts_line_alone(tmp_path):
    text = rows(
        ("exon", 1, 50, 'gene_id "A"; transcript_id "T";'),
        ("exon", 101, 150, 'gene_id "B"; transcript_id "U";'),
        ("transcript", 1, 50, 'gene_id "A"; transcript_id "T"; gene_name "first";'),
        ("gene", 101, 150, 'gene_id "B"; transcript_id ""; gene_name "second"; gene_biotype "tRNA";'),
    )
    genes = annotation_of(tmp_path, text).genes
    assert genes["gene_name", "biotype"].rows() == [("first", "transcript"), ("second", "tRNA")]


def test_overlapping_bacterial_genes_stay_apart_in_an_operon_or_without_parents(tmp_path):
    text = rows(
        ("operon", 1, 600, "ID=op"),
        ("gene", 1, 300, "ID=a;Parent=op;Name=resA"),
        ("CDS", 1, 300, "Parent=a"),
        ("gene", 297, 600, "ID=b;Parent=op;Name=resB"),
        ("CDS", 297, 600, "Parent=b"),
        ("CDS", 1001, 1300, "ID=c;Name=trpB"),
        ("CDS", 1297, 1600, "ID=d;Name=trpA"),
    )
    genes = annotation_of(tmp_path, text).genes
    assert genes["gene_name"].to_list() == ["resA", "resB", "trpB", "trpA"]
    assert set(genes["biotype"]) == {"protein_coding"}


def test_types_may_be_accessions_and_a_sequences_name_keeps_its_prefix(tmp_path):
    text = rows(
        ("SO:0000234", 1, 150, "ID=T;Parent=G"),
        ("SO:0000234", 1, 150, "ID=U;Parent=G"),
        ("SO:0000147", 1, 50, "Parent=T, U"),
        ("SO:0000147", 101, 150, "Parent=U"),
        contig="rna-1",
    )
    assert annotation_of(tmp_path, text).introns["contig", "start", "end", "gene"].rows() == [("rna-1", 51, 100, "G")]


LANDMARK = ("region", 1, 1000, "ID=whole;Is_circular=true")
GENE = ("gene", 701, 1200, "ID=G")
ACROSS_THE_ORIGIN = {
    "running on": [(701, 800), (901, 1050), (1101, 1200)],
    "in parts": [(701, 800), (901, 1000), (1, 50), (101, 200)],
}


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("way", ACROSS_THE_ORIGIN)
def test_a_gene_across_the_origin_has_its_exons_and_introns_on_both_sides(tmp_path, way, strand):
    parts = (("CDS", *place, "Parent=G") for place in ACROSS_THE_ORIGIN[way])
    annotation = on_genome(tmp_path, rows(GENE, *parts, LANDMARK, contig="chr2", strand=strand), {"2": 1000})
    assert annotation.exons["start", "end"].rows() == ACROSS_THE_ORIGIN["in parts"]
    assert annotation.introns["start", "end"].rows() == [(51, 100), (801, 900)]
    assert annotation.genes["start", "end", "length"].rows() == [(701, 1200, 350)]
    assert annotation.transcripts["coding_start", "coding_end"].rows() == [(701, 1200)]
    assert [len(annotation.region("2", start, start + 9)) for start in (150, 400, 750)] == [1, 0, 1]
    assert not any("past the end" in note for note in annotation.notes)


def test_only_a_circular_sequence_wraps(tmp_path):
    text = gtf("cytb", [(901, 1100)], contig="chrM") + gtf("linear", [(901, 1100)])
    annotation = on_genome(tmp_path, text, {"chr1": 1000, "chrM": 1000})
    assert annotation.exons["gene", "start", "end"].rows() == [
        ("linear", 901, 1100),
        ("cytb", 901, 1000),
        ("cytb", 1, 100),
    ]
    assert "1 transcripts run past the end" in annotation.notes[0]


def test_transcripts_that_an_earlier_version_stored_still_serve(tmp_path):
    annotation = annotation_of(tmp_path, gtf("T", [(1, 50), (101, 150)]))
    assert Annotation(annotation.transcripts.drop("circle"), "").exons.equals(annotation.exons)
