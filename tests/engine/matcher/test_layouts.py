"""Kits, and files joined from several, through whole matching runs. All reads are simulated."""

import numpy as np
import polars as pl
import pytest

from flatengine.kits.catalogue import BARCODE_LISTS
from flatengine.kits.layout import Layout
from flatengine.matcher.summary_text import describe_run
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.sequences import random_bases, substitute
from tests.flowgrams import run_match

TRUSEQ, NEBNEXT = (
    "TGGAATTCTCGGGTGCCAAGGAACTCCAGTCACATCACGATCTCGTATGCC",
    "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACTTAGGCATCTCG",
)
QIASEQ, UNKNOWN = "AACTGTAGGCACCATCAAT", "CGTTGACCTAGGATCAGTCC"
TEXT = random_bases(150_000, np.random.default_rng(5))
# None ends in A or G, which a tail would take with it.
STARTS = [at for at in range(100, len(TEXT) - 400, 211) if TEXT[at + 21] in "CT"]


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome({"chr": TEXT})


class Library:
    def __init__(self, seed=0):
        self.rng, self.reads, self.inserts, self.umis = np.random.default_rng(seed), [], [], []

    def bases(self, length, letters="ACGT"):
        return "".join(self.rng.choice(list(letters), length))

    def add(self, count, pattern, cycles=75, length=22):
        """In `pattern`, {rna} is the insert, {umi:8} part of a UMI, {any:3} random bases and {tail:A} 12 to 30 A."""
        weights = 1 / (np.arange(len(STARTS)) + 3)
        for start in self.rng.choice(STARTS, count, p=weights / weights.sum()):
            rna, umi = TEXT[start + 22 - min(length, 22) :][:length], []
            fields = {
                "umi": _Field(lambda size, umi=umi: umi.append(self.bases(int(size))) or umi[-1]),
                "fixed": _Field(lambda bases, umi=umi: umi.append(bases) or bases),
                "any": _Field(lambda size: self.bases(int(size))),
                "tail": _Field(lambda base: base * self.rng.integers(12, 30)),
                "switch": _Field(lambda size: self.bases(int(size), "GGGGGACT")),
            }
            chosen = pattern if isinstance(pattern, str) else pattern[self.rng.integers(len(pattern))]
            read = chosen.format(rna=rna, **fields)
            self.reads.append(substitute(read[:cycles], 0.0005, self.rng))
            self.inserts.append(rna)
            self.umis.append("".join(umi) or None)
        return self

    def match(self, folder, workers, genome, **settings):
        (folder / "reads.fq").write_text(
            "".join(f"@r{number}\n{read}\n+\n{'I' * len(read)}\n" for number, read in enumerate(self.reads))
        )
        self.run = run_match(folder, workers, genome, folder / "reads.fq", **settings)
        self.rows = pl.read_parquet(self.run.folder / "reads").sort("read_id")
        self.layouts = self.run.summary.sources[0].layouts
        self.is_right = ((self.rows["called"] == pl.Series(self.inserts)) & (self.rows["fate"] == "exact")).to_numpy()
        self.has_umi = self.rows["umi"].eq_missing(pl.Series(self.umis, dtype=pl.String)).to_numpy()
        return self


class _Field:
    def __init__(self, draw):
        self.draw = draw

    def __format__(self, argument):
        return self.draw(argument)


KITS = {
    "UMI before": "{umi:16}{rna}" + TRUSEQ,
    "UMI after": "{rna}{umi:10}" + NEBNEXT,
    "UMI on both sides": "{umi:2}{rna}{umi:5}" + UNKNOWN + NEBNEXT,
    "UMI, already trimmed": "{umi:9}{rna}{umi:9}",
    "UMI around fixed bases": "{umi:3}{fixed:GGTT}{umi:3}{rna}" + TRUSEQ,
    "UMI and spacer": "{umi:8}TATA{rna}" + TRUSEQ,
    "tag, UMI and switch": "ATTGCGCAATG{umi:8}GGG{rna}" + TRUSEQ,
    "UMI within the adapter": "{rna}" + UNKNOWN + "{umi:10}" + NEBNEXT,
    "UMI after a short adapter": "{rna}" + UNKNOWN[:14] + "{umi:8}" + NEBNEXT,
    "QIAseq": "{rna}" + QIASEQ + "{umi:12}" + NEBNEXT,
    "QIAseq, cut after the UMI": "{rna}" + QIASEQ + "{umi:12}",
    "against ligation bias": "{any:4}{rna}{any:4}" + TRUSEQ,
    "one random base": "{any:1}{rna}" + TRUSEQ,
    "template switch": "GGG{rna}" + TRUSEQ,
    "switch that ends in G": "{switch:2}G{rna}" + TRUSEQ,
    "uneven switch and tail": "{switch:3}{rna}{tail:A}" + NEBNEXT,
    "UMI and tail": "{umi:12}{rna}{tail:A}" + NEBNEXT,
    "tail and noise": "{rna}{tail:A}{any:50}",
    "dark cycles": "{rna}" + "G" * 60,
    "tail, then dark cycles": "{rna}{tail:A}" + "G" * 60,
    "adapter and noise": "{rna}" + UNKNOWN + "{any:50}",
    "two tags": ["GTAAAACGACGGCCAGT{rna}" + TRUSEQ, "CAGGAAACAGCTATGACCATG{rna}" + TRUSEQ],
    "with and without a UMI, shuffled": ["{rna}" + TRUSEQ, "{umi:8}{rna}" + TRUSEQ],
    "two kits, shuffled": ["{rna}" + TRUSEQ, "{umi:8}{rna}" + NEBNEXT],
}


@pytest.mark.parametrize("kit", KITS)
def test_a_kit_is_cut_to_its_insert(kit, genome, workers, tmp_path):
    library = Library(len(kit)).add(1_500, KITS[kit]).match(tmp_path, workers, genome)
    assert library.is_right.mean() > 0.93, library.layouts
    assert library.has_umi.mean() > 0.95, library.layouts
    assert len(library.layouts) == (1 if isinstance(KITS[kit], str) else 2)
    assert len(library.run.summary.libraries) == 1


def test_an_n_in_a_umi_is_one_of_its_bases(genome, workers, tmp_path):
    library = Library().add(1_000, "{umi:10}{rna}" + TRUSEQ)
    for number in range(20):
        read = library.reads[number]
        library.reads[number] = read[: number % 10] + "N" + read[number % 10 + 1 :]
        library.umis[number] = library.reads[number][:10]
    library.match(tmp_path, workers, genome)
    assert library.is_right[:20].sum() >= 19 and library.has_umi[:20].all()


def test_reads_that_end_within_their_umi_keep_its_start(genome, workers, tmp_path):
    library = Library().add(1_000, KITS["QIAseq"], cycles=50).match(tmp_path, workers, genome)
    assert (library.rows["umi"] == pl.Series(library.umis).str.head(9)).mean() > 0.97


def test_a_misread_base_in_the_adapter_does_not_cost_a_read_its_umi(genome, workers, tmp_path):
    misread = [QIASEQ[:at] + base + QIASEQ[at + 1 :] for at in range(19) for base in "ACGT" if base != QIASEQ[at]]
    library = Library().add(3_000, KITS["QIAseq"]).add(200, ["{rna}" + each + "{umi:12}" + NEBNEXT for each in misread])
    assert library.match(tmp_path, workers, genome).has_umi[3_000:].mean() > 0.9


def test_the_summary_counts_adapter_dimers(genome, workers, tmp_path):
    library = Library().add(600, "{rna}" + TRUSEQ).add(300, TRUSEQ).add(100, "{any:11}" + TRUSEQ)
    summary = library.match(tmp_path, workers, genome).run.summary
    assert "Of the 400 too short reads of reads, 75% are adapter dimers." in describe_run(summary)


def test_six_bases_of_a_known_adapter_are_enough(genome, workers, tmp_path):
    library = Library().add(1_500, KITS["against ligation bias"], cycles=36).match(tmp_path, workers, genome)
    assert len(library.layouts) == 1 and library.is_right.mean() > 0.93


def test_reads_with_a_misread_adapter_are_no_layout_of_their_own(genome, workers, tmp_path):
    library = Library().add(3_000, KITS["QIAseq"])
    misread = [QIASEQ[:at] + substitute(QIASEQ[at], 1, library.rng) + QIASEQ[at + 1 :] for at in range(len(QIASEQ))]
    library.add(600, ["{rna}" + adapter + "{umi:12}" + NEBNEXT for adapter in misread]).match(tmp_path, workers, genome)
    assert len(library.layouts) == 1 and library.has_umi[3_000:].mean() > 0.8


@pytest.mark.parametrize("pattern", ["{umi:8}BARCODE{rna}", "{rna}BARCODE", "{umi:2}{rna}{umi:5}BARCODE"])
def test_barcodes_beside_the_insert_split_the_file(pattern, genome, workers, tmp_path):
    barcodes, library = ("ATCGT", "AGCTA", "CGTAA", "CTAGC"), Library()
    for _ in range(20):
        for barcode in barcodes:
            library.add(25, pattern.replace("BARCODE", barcode) + NEBNEXT)
    library.match(tmp_path, workers, genome)
    names = pl.Series([f"reads.{barcode}" for barcode in barcodes for _ in range(25)] * 20)
    assert (library.rows["library"] == names).mean() > 0.98 and (library.is_right & library.has_umi).mean() > 0.95


def test_a_sample_index_within_the_adapter_is_no_umi(genome, workers, tmp_path):
    library = Library()
    patterns = ["{rna}" + UNKNOWN + library.bases(8) + NEBNEXT for _ in range(24)]
    assert library.add(1_500, patterns).match(tmp_path, workers, genome).layouts[0].umi_length == 0


OWN_ENDS = {
    "uridylation": ["{rna}" + TRUSEQ, "{rna}T" + TRUSEQ, "{rna}T" + TRUSEQ, "{rna}TT" + TRUSEQ, "{rna}TTT" + TRUSEQ],
    "tails of A and U": ["{rna}", "{rna}", "{rna}A", "{rna}T"],
    "a base from reverse transcriptase": ["{rna}", "T{rna}", "T{rna}"],
    "CCA": "{rna}CCA",
}


@pytest.mark.parametrize("kind", OWN_ENDS)
def test_what_the_cell_adds_is_left_in_the_read(kind, genome, workers, tmp_path):
    library = Library().add(1_500, OWN_ENDS[kind]).match(tmp_path, workers, genome)
    whole = pl.Series([read.split(TRUSEQ[:8])[0] for read in library.reads])
    assert (library.rows["called"] == whole).mean() > 0.95, library.layouts


@pytest.mark.parametrize("change", ["substitution", "insertion", "variable region"])
def test_an_amplicon_keeps_its_variants_near_the_ends(change, genome, workers, tmp_path):
    library, amplicon = Library(), TEXT[5_000:5_150]
    variants = {
        "substitution": [substitute(amplicon[:4], 1, library.rng) + amplicon[4:]],
        "insertion": [amplicon[:12] + "GATTACA" + amplicon[12:-12] + "TTGACCA" + amplicon[-12:]],
        "variable region": [amplicon[:-14] + library.bases(14) for _ in range(12)],
    }
    library.add(800, variants[change], cycles=200).match(tmp_path, workers, genome)
    assert library.layouts == (Layout(),)


def test_one_rna_that_goes_on_like_a_known_adapter_is_left_whole(genome, workers, tmp_path):
    library = Library().add(600, "{rna}").add(800, TEXT[700:724] + TRUSEQ[:7] + "A")
    assert library.match(tmp_path, workers, genome).layouts == (Layout(),)


def test_families_of_rnas_are_no_barcodes(make_genome, workers, tmp_path):
    library = Library()
    members = [seed + library.bases(12) for seed in ("TAGCAGCACG", "TGGAATGTAA", "CATTGCACTT") for _ in range(4)]
    genome = make_genome({"chr": TEXT + "".join(library.bases(300) + member for member in members) + TEXT[:9]})
    library.add(200, "{rna}" + TRUSEQ).add(2_000, [member + TRUSEQ for member in members])
    library.match(tmp_path, workers, genome)
    assert not library.layouts[0].barcodes and (library.rows["fate"] == "exact").mean() > 0.95


JOINED = {
    "another adapter": ("{rna}" + TRUSEQ, "{rna}" + UNKNOWN + NEBNEXT),
    "raw, then trimmed": ("{any:4}{rna}{any:4}" + TRUSEQ, "{rna}"),
    "only random bases differ": ("{rna}" + TRUSEQ, "{any:4}{rna}{any:4}" + TRUSEQ),
    "random bases end": ("{umi:8}{rna}" + TRUSEQ, "{rna}" + TRUSEQ),
    "a tailing kit": ("{rna}", "{any:3}{rna}{tail:A}" + NEBNEXT),
}


@pytest.mark.parametrize("batch_flows", [200_000, 4_000_000])
@pytest.mark.parametrize("kind", JOINED)
def test_each_part_of_a_joined_file_is_cut_its_own_way(kind, batch_flows, genome, workers, tmp_path, monkeypatch):
    monkeypatch.setattr("flatengine.matcher.batches.sources.BATCH_FLOWS", batch_flows)
    first, second = JOINED[kind]
    library = Library().add(4_700, first).add(900, second).add(1_500, first).match(tmp_path, workers, genome)
    assert min(part.mean() for part in np.split(library.is_right & library.has_umi, [4_700, 5_600])) > 0.93
    uses = library.run.summary.sources[0].mixture
    assert sorted(use.reads for use in uses) == pytest.approx([900, 6_200], abs=20)
    assert "holds reads of 2 layouts" in describe_run(library.run.summary)
    assert sum(library.run.summary.libraries[0].fates.values()) == len(library.rows) == 7_100


@pytest.mark.parametrize("link", ["", "GTTCAGAGTTCTACAG"])
def test_barcodes_that_come_one_after_another_each_get_a_library(link, genome, workers, tmp_path, monkeypatch):
    monkeypatch.setattr("flatengine.matcher.batches.sources.BATCH_FLOWS", 200_000)
    barcodes, library = ("ACTTGA", "GATCAA", "TAGCTT", "CGGAAC"), Library()
    for barcode in barcodes:
        library.add(2_500, barcode + link + "{rna}" + TRUSEQ)
    library.match(tmp_path, workers, genome)
    names = pl.Series([f"reads.{barcode}" for barcode in barcodes for _ in range(2_500)])
    assert (library.rows["library"] == names).mean() > 0.99 and library.is_right.mean() > 0.95


def test_reads_with_a_barcode_that_was_not_given_are_cut_but_unassigned(genome, workers, tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,barcode\nleaf,ACTTGA\n")
    library = Library().add(3_000, [barcode + "{rna}" + TRUSEQ for barcode in ("ACTTGA", "GATCAG", "TAGCTT")])
    library.match(tmp_path, workers, genome, barcodes=str(tmp_path / "sheet.csv"))
    is_leaf = pl.Series(library.reads).str.starts_with("ACTTGA")
    assert (library.rows["library"].str.ends_with("leaf") == is_leaf).mean() > 0.99
    assert library.is_right.mean() > 0.95


def test_what_the_user_gave_is_not_overruled(genome, workers, tmp_path):
    library = Library().add(1_000, "{umi:8}{rna}{tail:A}" + TRUSEQ)
    library.match(tmp_path, workers, genome, adapter5="none", adapter3="none", random_bases=(0, 0))
    assert library.layouts == (Layout(),)


def test_miscalls_in_a_umi_make_no_further_layouts(genome, workers, tmp_path):
    library = Library().add(3_000, "{umi:10}{rna}")
    reads = simulate_flows(library.reads, Layout("TCAG", adapter3=TRUSEQ[:21]), flows=200, noise=1.5).reads
    (layout,) = run_match(tmp_path, workers, genome, reads).summary.sources[0].layouts
    assert layout.umi_length == 10


@pytest.mark.parametrize("noise", [0.7, 1.2])
def test_flowgrams_with_two_tags_behind_their_barcodes(noise, genome, workers, tmp_path):
    rng, tags = np.random.default_rng(1), ("GTAAAACGACGGCCAGT", "CAGGAAACAGCTATGACC")
    inserts = [TEXT[start : start + 120] for start in rng.choice(STARTS[:12], 1_200)]
    molecules = [tags[number % 2] + insert for number, insert in enumerate(inserts)]
    layout = Layout("TCAG", tuple(BARCODE_LISTS["MID"][:3]))
    run = run_match(tmp_path, workers, genome, simulate_flows(molecules, layout, flows=400, noise=noise).reads)
    called = run.reads().collect()["called"]
    assert called.str.head(25).str.contains_any([tag[3:13] for tag in tags]).mean() < 0.05
    assert len([each for each in run.summary.libraries if "MID" in each.name]) == 3


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        ("{any:22}", "few have a sequence in common"),
        ("{any:5}GTTCAGAGTTCTACAGTCCG", "hold an uncut adapter (Illumina small RNA 5' adapter)"),
        ("CATGGTACCGTTAGCCATAGGCTA", "are one sequence, CATGGTACCGTTAGCCATAGGCTA"),
        ("{any:9}CATGGTACCGTT{any:7}", "hold CATGGTACCGTT"),
    ],
)
def test_the_summary_says_what_the_unmatched_have_in_common(lost, words, genome, workers, tmp_path):
    library = Library().add(3_000, ["{rna}", "{rna}", lost]).match(tmp_path, workers, genome, adapter3="none")
    assert words in describe_run(library.run.summary)
