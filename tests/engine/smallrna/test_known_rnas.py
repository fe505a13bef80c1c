"""Whole matching runs on simulated references that hold one RNA more than once."""

import random

import polars as pl
import pytest

from flatengine.annotation.labels.copies import find_copies
from flatengine.core.jobs import finish
from flatengine.genome.index import open_genome
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.smallrna.tables import SmallRnaCounts
from tests.annotations import gtf


def dna(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def fasta(path, sequences):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in sequences.items()))
    return path


HAIRPIN, TRNA, CHROMOSOME = dna(100, 1), dna(72, 2), dna(20_000, 3)
FIVE, THREE, ISOMIR, LOOP = HAIRPIN[10:31], HAIRPIN[70:91], HAIRPIN[8:31], HAIRPIN[40:62]
MATURES, HAIRPINS = {"sim-miR1-5p": FIVE, "sim-miR1-3p": THREE}, {"sim-MIR1": HAIRPIN}


@pytest.fixture
def run(tmp_path, workers):
    def run(references, reads, annotation=""):
        """The first reference is the genome. Returns the hits and their counts."""
        genome, *others = (fasta(tmp_path / f"{name}.fa", sequences) for name, sequences in references.items())
        library = fasta(tmp_path / "leaf.fa", {f"{read}({count})": read for read, count in reads.items()})
        (tmp_path / "genes.gtf").write_text(annotation)
        (tmp_path / "run").mkdir()
        annotations = (tmp_path / "genes.gtf",) * bool(annotation)
        trimmed = {"adapter5": "none", "adapter3": "none", "barcodes": "none"}
        settings = MatchSettings(genome, (library,), references=tuple(others), annotations=annotations, **trimmed)
        finish(match(settings, workers, tmp_path / "run"))
        results = StoredMatch(tmp_path / "run")
        return results.hits().collect(), SmallRnaCounts.of(results, results.hits())

    return run


GENOME, WITH_HAIRPIN = {"chr1": CHROMOSOME}, {"chr1": CHROMOSOME + reverse_complement(HAIRPIN) + dna(500, 4)}
ARRANGEMENTS = {
    "two files": {"genome": GENOME, "a": MATURES, "b": HAIRPINS},
    "one file": {"genome": GENOME, "known": MATURES | HAIRPINS},
    "each twice": {"genome": GENOME, "a": HAIRPINS, "b": MATURES, "c": MATURES, "d": HAIRPINS},
    "in the genome too": {"genome": WITH_HAIRPIN, "a": HAIRPINS, "b": MATURES},
    "hairpins as the genome": {"genome": HAIRPINS, "a": MATURES},
    "matures as the genome": {"genome": MATURES, "a": HAIRPINS},
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_mature_mirnas_their_isomirs_and_their_hairpin_are_one_sure_locus(run, arrangement):
    hits, counts = run(ARRANGEMENTS[arrangement], {FIVE: 100, ISOMIR: 20, THREE: 7, LOOP: 2})
    assert hits["n_hits"].to_list() == [1] * 4 and hits["probability"].min() > 0.99
    assert counts.raw("locus")["leaf"].to_list() == [129]
    assert counts.raw("feature").rows() == [("miRNA:sim-miR1-5p", 120), ("miRNA:sim-miR1-3p", 7), ("miRNA:sim-MIR1", 2)]


@pytest.mark.parametrize("as_genome", [False, True])
def test_a_mirna_is_not_counted_as_antisense_to_the_hairpin_of_the_other_strand(run, as_genome):
    hairpins = {"sim-MIR2": reverse_complement(dna(20, 7) + HAIRPIN + dna(20, 8))} | HAIRPINS
    references = {"genome": hairpins, "a": MATURES} if as_genome else {"genome": GENOME, "a": MATURES, "b": hairpins}
    hits, counts = run(references, {FIVE: 100, ISOMIR: 20, hairpins["sim-MIR2"][55:77]: 5, dna(20, 7): 2})
    assert hits["n_hits"].to_list() == [1] * 4
    assert counts.raw("feature").rows() == [
        ("miRNA:sim-miR1-5p", 120),
        ("miRNA:sim-MIR2", 5),
        ("miRNA:sim-MIR2:antisense", 2),
    ]


def test_identical_matures_go_by_the_names_of_their_own_hairpins(run):
    hairpins = {"sim-mir-1a-1": HAIRPIN, "sim-mir-1b": dna(10, 5) + FIVE + dna(60, 6)}
    matures = {"sim-miR-1b-5p": FIVE, "sim-miR-1a-5p": FIVE}
    hits, _ = run({"genome": GENOME, "a": matures, "b": hairpins}, {FIVE: 10})
    assert dict(hits["contig", "gene_name"].rows()) == {"sim-mir-1a-1": "sim-miR-1a-5p", "sim-mir-1b": "sim-miR-1b-5p"}


def test_a_known_hairpin_in_the_genome_names_its_mirna_and_keeps_it_from_the_target(run):
    genome = {"chr1": WITH_HAIRPIN["chr1"] + FIVE + (sirna := dna(21, 12)) + dna(100, 13)}
    references = {"genome": genome, "a": {"sim-miR2-5p": FIVE} | MATURES, "b": HAIRPINS}
    hits, counts = run(references, {FIVE: 50, sirna: 5000})
    assert hits["strand", "gene_name"].row(0) == ("-", "sim-miR1-5p")
    assert counts.raw("locus")["leaf"].to_list() == [5000, 50]


def test_hits_on_both_sides_of_an_origin_have_the_label_of_the_gene_across_it(run):
    reads = dict.fromkeys((CHROMOSOME[19_900:19_924], CHROMOSOME[100:124], CHROMOSOME[5000:5024]), 1)
    hits, _ = run({"genome": {"chrM": CHROMOSOME}}, reads, gtf("cytb", [(19_501, 20_400)], contig="chrM"))
    assert hits["gene"].to_list() == ["cytb", "cytb", None]


def test_reads_of_the_other_arm_tell_which_hairpin_makes_a_shared_mirna(run):
    hairpins = HAIRPINS | {"sim-MIR1b": dna(10, 5) + FIVE + dna(60, 6)}
    _, counts = run({"genome": GENOME, "a": hairpins}, {FIVE: 1000, THREE: 30})
    assert counts.raw("locus").row(0)[0] == "a:sim-MIR1:11-91" and counts.raw("locus")["leaf"][0] > 1000


def test_an_rrna_in_its_precursor_is_one_locus_under_its_own_name(run):
    precursor = dna(5000, 11)
    rrnas = {"28S": precursor[1000:4000], "pre-45S": precursor}
    hits, _ = run({"genome": GENOME, "a": rrnas}, {precursor[2000:2024]: 5, precursor[100:124]: 5})
    assert hits["contig", "gene_name"].rows() == [("pre-45S", "28S"), ("pre-45S", "pre-45S")]


def test_a_spliced_read_keeps_one_hit_where_one_isoform_lies_within_another(run):
    short, long = (CHROMOSOME[1000:1100] + CHROMOSOME[2000:end] for end in (2100, 2200))
    annotation = gtf("T1", [(1001, 1100), (2001, 2100)], gene="G") + gtf("T2", [(1001, 1100), (2001, 2200)], gene="G")
    hits, _ = run({"genome": GENOME, "cdna": {"T1": short, "T2": long}}, {short[88:112]: 5}, annotation)
    assert hits["gene", "n_hits"].rows() == [("G", 1)]


def test_counts_by_sequence_list_what_was_read_and_not_the_genomes_sequence(run):
    own = CHROMOSOME[500:540]
    variant = own[:20] + reverse_complement(own[20]) + own[21:]
    hits, counts = run({"genome": GENOME}, {variant: 9})
    assert hits["matched"].to_list() == [own] and counts.raw("sequence").rows() == [(variant, 9)]


def test_known_rnas_label_the_genome_but_other_sequences_stay_loci_of_their_own(run):
    plastid, unnamed, spliced = dna(2000, 7) + CHROMOSOME[5000:5100], CHROMOSOME[9000:9100], dna(200, 8)
    references = {
        "genome": {"chr1": CHROMOSOME + TRNA + dna(100, 9)},
        "my-trnas": {"seq1": TRNA + "CCA"},
        "others": {"plastid": plastid, "x": unnamed, "ENST3.7|ENSG9.1|": spliced},
    }
    reads = dict.fromkeys((TRNA[:24], plastid[-50:-26], unnamed[5:29], reverse_complement(spliced[90:114])), 10)
    hits, _ = run(references, reads, gtf("ENST3", [(2001, 2100), (2201, 2300)], "-", "back"))
    assert hits["contig", "feature", "gene", "sense"].rows() == [
        ("chr1", "tRNA", "seq1", True),
        ("chr1", "none", None, None),
        ("plastid", "none", None, None),
        ("chr1", "none", None, None),
        ("ENST3.7|ENSG9.1|", "exon", "back", False),
    ]


@pytest.mark.parametrize("matures", [True, False])
@pytest.mark.parametrize("rival", [gtf("target", [(11_001, 13_000)]), ""])
def test_an_annotated_mirna_keeps_its_reads_from_a_far_more_abundant_locus(run, rival, matures):
    mirna, loop = CHROMOSOME[5010:5031], CHROMOSOME[5040:5064]
    chromosome = CHROMOSOME[:12_000] + reverse_complement(mirna) + loop + CHROMOSOME[12_045:]
    annotation = rival + gtf("MIR1", [(5001, 5100)], biotype="miRNA")
    annotation += gtf("miR1", [(5011, 5031)], gene="MIR1", biotype="miRNA") * matures
    hits, counts = run(
        {"genome": {"chr1": chromosome}}, {mirna: 50, loop: 30, chromosome[12_050:12_071]: 10**6}, annotation
    )
    assert hits["start"][0] == 5011 and hits["probability"][0] > 0.99
    assert hits.filter(called=loop)["probability"].to_list() == [0.5, 0.5]
    assert counts.detailed("feature").filter(feature="miRNA")["leaf reads"].to_list() == [50]


@pytest.mark.parametrize("step", [1, 3])
def test_copies_are_those_that_a_search_of_the_text_finds(tmp_path, workers, step):
    rng, text = random.Random(step), dna(1500, 10) + "N" + CHROMOSOME[:400] * 2
    pieces = [text[(start := rng.randrange(len(text) - 90)) : start + rng.randrange(16, 90)] for _ in range(80)]
    pieces = [rng.choice([piece, reverse_complement(piece), piece[:-1] + "A"]) for piece in pieces]
    references = [[text[:1000], text[1000:]], pieces]
    paths = [fasta(tmp_path / f"{number}.fa", dict(enumerate(each))) for number, each in enumerate(references)]
    found = find_copies([finish(open_genome(path, workers, tmp_path / "indexes", step)) for path in paths])
    sequences = [*references[0], *pieces]
    expected = [
        (copy, host, start + 1, start + len(piece), strand)
        for copy, piece in enumerate(pieces, 2)
        for host, whole in enumerate(sequences)
        for start in range(len(whole) if len(whole) > len(piece) and "N" not in piece else 0)
        for strand, wanted in (("+", piece), ("-", reverse_complement(piece)))
        if whole.startswith(wanted, start)
    ]
    assert found.rows() == expected and len(found.filter(pl.col("host") > 1)) > 5
