from dataclasses import replace

import numpy as np
import pytest

from flatengine.core.errors import FileError
from flatengine.kits.layout import GivenParts
from flatengine.libprep.from_reads.discovery import discover_layout
from flatengine.project.inputs.recognition import recognise
from flatengine.reads.flow_space import ION_ORDER, call_bases
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.flows import UNCALLED, FlowEvidence
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatresources import example
from tests.bam_files import mutations
from tests.flow_texts import amplicon_noise_text, mothur_text, sffinfo_text

INSERTS = ["TGACAGAAGAGAGTGAGCAC", "TTTGGATTGAAGGGAGCTCTA", "TCGGACCAGGCTTCATCCCCC"] * 4
WRITERS = [mothur_text, amplicon_noise_text, sffinfo_text]
ROUNDS = 60


def simulated(**options):
    reads = simulate_flows(INSERTS, flows=120, **options).reads
    return replace(reads, good_flows=np.full(len(reads), 8, np.int32))


@pytest.fixture
def load(tmp_path):
    def read(content, flows=2_000_000, **options):
        (tmp_path / "reads").write_bytes(content.encode() if isinstance(content, str) else content)
        return list(open_flows(tmp_path / "reads", **options).batches(flows))

    return read


def column(batches, name):
    parts = [getattr(batch, name) for batch in batches]
    if name == "names":
        return [name for part in parts for name in part.as_strings()]
    return np.concatenate([part.values if name == "values" else part for part in parts]).tolist()


def sequences(batches):
    return [call_bases(b.values.row(row) // 100, b.run.order) for b in batches for row in range(len(b))]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("order", "flows", "line_end"), [("TACG", 2_000_000, "\n"), (ION_ORDER, 200, "\r\n")])
def test_tables_give_the_reads_and_their_order(load, write, order, flows, line_end):
    reads = simulated(order=order)
    batches = load("\ufeff" + write(reads).replace("\n", line_end), flows)
    assert batches[0].run.order == reads.run.order
    for name in ("names", "values", "good_flows"):
        assert column(batches, name) == column([reads], name)


def test_a_given_flow_order_is_used(load):
    assert load(mothur_text(simulated()), flow_order="tgca")[0].run.order.startswith("TGCATGCA")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (mothur_text(simulated())[:-40], "line 13: read simulated_11 does not have the 120 signals"),
        (mothur_text(simulated()).replace(" 8 ", " 8 1.0 x ", 1), "line 2: .* not a number"),
        (amplicon_noise_text(simulated()).rpartition("simulated")[0], "announces 12 reads and holds 11"),
        (sffinfo_text(simulated()).rpartition("Flowgram")[0], "simulated_11 has no signals"),
        ("400\n", "holds no reads"),
        ("(C,2.06)(G,1.02)(X,0.23)", "holds 'X'"),
        (">a\nACGT\n>b\nAC!T\n", "line 3: b has '!', which is not a base"),
        (">a_x0\nACGT\n", "the count of a_x0"),
        (">a\n30 30 12\n", "is not a file of reads"),
    ],
    ids=range(9),
)
def test_faults_are_placed(load, text, cause):
    with pytest.raises(FileError, match=cause):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "(C,2.06)(G,1.02)(T 0.29) (A 1.53)",
        "(c, 2.06)\n(g, 1.02)\n(u, .29)\n(a, 1.53).",
        "C,2.06 G,1.02 T,0.29 A,1.53",
        "(C;2,06)(G;1,02)(T;0,29)(A;1,53)",
        ">flowgram_1 pasted\nC\t2.06\nG\t1.02\nT\t0.29\nA\t1.53\n",
    ],
)
def test_printed_flowgrams(load, text):
    (reads,) = load(text)
    assert (reads.run.order, reads.run.platform, reads.run.key) == ("CGTA", "454", "")
    assert (column([reads], "names"), column([reads], "values")) == (["flowgram_1"], [206, 102, 29, 153])


def test_bare_signals_are_in_the_usual_order(load):
    (reads,) = load(">a\n1.04, 0.13, 1.07\n>b\n0.1 2 0.1 1 0.9\n")
    assert (reads.run.order, column([reads], "values")) == ("TACGT", [104, 13, 107, 10, 200, 10, 100, 90])


@pytest.mark.parametrize("flows", [10, 2_000_000])
def test_fasta_as_people_save_it(load, flows):
    batches = load("\ufeff>one first\r\nacgu\r\nACGT \r\n\r\n>empty\r\n> three\r\nTTGG", flows)
    assert (column(batches, "names"), sequences(batches)) == (["one", "empty", "three"], ["ACGTACGT", "", "TTGG"])
    assert (batches[0].run.evidence, column(batches, "counts")) == (FlowEvidence.CALLS, [1, 1, 1])


def test_fastq(load):
    batches = load("@a_x7\nTCAG\n+\nIIII\n@b_x2\nTNA\n+\nIII\n")
    assert column(batches, "values") == [100, 0, 100, 0, 0, 100, 0, 100, 100, *[UNCALLED] * 4, 100]
    assert column(batches, "counts") == [7, 2]


@pytest.mark.parametrize(
    ("first", "second", "counts"),
    [
        ("ACGT(3)", "GGA(15)", [3, 15]),
        ("ath_1_x3", "ath_2_x15", [3, 15]),
        ("a;size=3;", "b;size=15;", [3, 15]),
        ("1-15", "2-3", [15, 3]),
        ("t01\t15", "t02\t3", [15, 3]),
        ("SRR1.1 1", "SRR1.2 2", [1, 1]),
        ("a 4", "b 3", [1, 1]),  # their lengths
    ],
)
def test_counts_of_collapsed_reads(load, first, second, counts):
    assert column(load(f">{first}\nACGT\n>{second}\nGGA\n"), "counts") == counts


def test_public_text_equals_its_sff(shared):
    name, folder = "Fasting_Example_1st_half", shared / "flows"
    expected = list(open_flows(folder / "amplicon-454" / f"{name}.sff").batches())
    for ending in ("sff.txt.gz", "flow.gz"):
        batches = list(open_flows(folder / "text-flowgrams" / f"{name}.{ending}").batches(50_000))
        assert all(column(batches, part) == column(expected, part) for part in ("names", "values", "good_flows"))
    assert sum(map(len, open_flows(folder / "text-flowgrams" / "C005.dat.gz").batches())) == 2_094


def test_public_collapsed_library(shared):
    counts = column(list(open_flows(shared / "small-rna" / "libraries" / "118373.fa.gz").batches()), "counts")
    assert (len(counts), sum(counts)) == (58_510, 149_608)


SEEDS = {write.__name__: write(simulated()) for write in WRITERS} | {
    "printed": example.PAPER_FLOWGRAM,
    "fasta": "".join(f">read{number}_x{number + 1}\n{insert}\n" for number, insert in enumerate(INSERTS)),
    "sff": None,
}


@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files_give_reads_or_a_sentence(tmp_path, load, kind):
    write_sff(tmp_path / "seed.sff", simulated())
    content = SEEDS[kind].encode() if SEEDS[kind] else (tmp_path / "seed.sff").read_bytes()
    refused = 0
    for number, damaged in enumerate(mutations(content, ROUNDS)):
        try:
            batches = load(damaged)
            recognise(tmp_path / "reads")
        except FileError:
            refused += 1
            continue
        for batch in batches:
            assert len(batch) == batch.values.rows == len(batch.names.as_strings()) > 0
            assert (batch.good_flows <= batch.values.lengths).all()
            assert batch.values.lengths.max() <= len(batch.run.order)
        if number % 3 == 0:
            discover_layout(batches[0], GivenParts())
    assert refused


@pytest.mark.parametrize("text", ["@\nAC\n+\nII\n@ x\nGG\n+\nII\n@c\nT\n+\nI\n", ">\nAC\n>\nGG\n>c\nT\n"])
def test_reads_without_names_are_numbered(load, text):
    assert column(load(text, 1), "names") == ["1", "2", "c"]
