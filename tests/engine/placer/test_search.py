"""Reads made by hand, each with one difficulty."""

from dataclasses import replace

import pytest

from flatengine.core.bases import reverse_complement
from flatengine.placer.summary import Fate
from flatengine.simulator.pairs import simulate_pairs
from tests.pileups import placed_depths
from tests.transcriptomes import Builder, exact_share, lane_of, mutated, run_placement, single_lane


@pytest.fixture(scope="module", params=[1, 3])
def placed(request, make_genome, workers, tmp_path_factory):
    """By difficulty, the expected start and CIGAR, and the records of the read and of its reverse complement."""
    builder, reads = Builder(1), {}

    def case(name, parts, read, offset, cigar):
        reads[name] = read, builder.add(parts).exons[0][0] + offset, cigar

    exon = builder.random(49) + "CATGC" + builder.random(46)
    case("mismatches", [exon], mutated(exon, 10, 45, 80), 0, "100M")
    exon = builder.random(47) + "ACTGAC" + builder.random(47)
    case("deletion", [exon], exon[:49] + exon[51:], 0, "49M2D49M")
    exon = builder.random(47) + "CAAAAG" + builder.random(47)
    case("insertion, leftmost", [exon], exon[:50] + "A" + exon[50:], 0, "48M1I52M")
    exon = builder.random(100)
    case("unknown bases", [exon], exon[:30] + "NN" + exon[32:], 0, "100M")
    exon = builder.random(100)
    case("clipped end", [exon], exon[:70] + mutated(exon[70:85], *range(15)), 0, "70M15S")
    parts = builder.parts([40, 25, 40], [90, 30_000])
    case("two introns", parts, "".join(parts[::2]), 0, "40M90N25M30000N40M")
    parts = builder.parts([60, 12, 40], [85, 95])
    case("small exon", parts, "".join(parts[::2]), 0, "60M85N12M95N40M")
    parts = [builder.random(67) + "CAG", builder.intron(100), "CTCAC" + builder.random(50)]
    case("short anchor", parts, parts[0] + parts[2][:5], 0, "70M100N5M")
    for motif in ("GC", "AG"), ("AT", "AC"), ("GA", "AG"):
        parts = [builder.random(42) + "AAT", builder.intron(120, motif), "C" + builder.random(44)]
        case("-".join(motif), parts, parts[0] + parts[2], 0, "45M120N45M")
    for name, (end, start, cigar) in {
        "deletion before an intron": ("CATC", "TACA", "44M1D120N45M"),
        "deletion near an intron": ("CACG", "TACA", "42M1D2M120N45M"),
        "insertion near an intron": ("CATCG", "TCCACA", "45M120N1M2I44M"),
    }.items():
        parts = [builder.random(40) + "CATCG", builder.intron(120), "TACA" + builder.random(41)]
        case(name, parts, parts[0][:40] + end + start + parts[2][4:], 0, cigar)
        if "1D120N" in cigar:  # alone, two such reads could as well show an intron of 121 bases
            reads["that intron"] = parts[0][5:] + parts[2], reads[name][1] + 5, "40M120N45M"
    parts = [builder.random(67) + "CAG", builder.intron(100), "CTCAC" + builder.random(50)]
    case("mismatch in a short anchor", parts, parts[0] + mutated(parts[2][:15], 4), 0, "70M100N15M")
    parts = [builder.random(67) + "CAG", builder.intron(100), "CTCAC" + builder.random(50)]
    case("mismatch in a shorter anchor", parts, parts[0] + mutated(parts[2][:10], 5), 0, "70M100N10M")
    for name, tail in {"short tail": "AAAAAA", "tail with an error": "AAAACAAA"}.items():
        parts = [builder.random(67) + "CAG", builder.intron(100), tail + builder.random(50)]
        case(name, parts, parts[0] + tail, 0, f"70M{len(tail)}S")
    folder = tmp_path_factory.mktemp("cases")
    sequences = [each for read, _, _ in reads.values() for each in (read, reverse_complement(read))]
    _, records = run_placement(
        make_genome(builder.contigs, request.param), single_lane(folder, sequences), folder, workers
    )
    return {
        name: (start, cigar, records[str(2 * number), 0], records[str(2 * number + 1), 0])
        for number, (name, (_, start, cigar)) in enumerate(reads.items())
    }


def test_each_difficulty_is_aligned_on_both_strands(placed):
    for name, (start, cigar, forward, reverse) in placed.items():
        for record in (forward, reverse):
            assert (name, record.reference_start + 1, record.cigarstring) == (name, start, cigar)
        assert (forward.is_reverse, reverse.is_reverse) == (False, True)


def test_edits_and_strands_are_tagged(placed):
    assert [placed[name][2].get_tag("NM") for name in ("mismatches", "deletion", "unknown bases")] == [3, 2, 2]
    assert {record.get_tag("XS") for record in placed["two introns"][2:]} == {"+"}


def test_fragments_shorter_than_their_reads_lose_the_adapter(make_genome, workers, tmp_path):
    builder = Builder(2)
    builder.add(builder.parts([200, 100, 200], [90, 200]), strand="-")
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 500, length=100, insert_size=(90, 20))
    run, records = run_placement(make_genome(builder.contigs), lane_of(tmp_path, pairs), tmp_path, workers)
    assert exact_share(records, pairs) > 0.97
    assert run.summary.samples[0].read_through == pytest.approx(sum("S" in p.mates[0].cigar for p in pairs), abs=5)
    assert run.summary.junctions == 2


def test_a_poly_a_tail_is_clipped_and_not_spliced_to_a_run_in_the_genome(make_genome, workers, tmp_path):
    builder = Builder(4)
    exon = builder.random(76) + "GCAG"
    builder.add([exon, builder.intron(90), "A" * 25 + builder.random(50)])
    reads = [exon + "A" * length for length in (8, 20)]
    reads += map(reverse_complement, reads[:2])
    run, records = run_placement(make_genome(builder.contigs), single_lane(tmp_path, reads), tmp_path, workers)
    assert [records[str(number), 0].cigarstring for number in range(4)] == ["80M8S", "80M20S"] * 2
    assert run.summary.junctions == 0


def test_every_odd_pair_has_its_fate(make_genome, workers, tmp_path):
    builder = Builder(3)
    gene, other, repeat = builder.random(300), builder.random(300), builder.random(100)
    builder.add([gene + repeat])
    builder.sequence += "".join(repeat + builder.random(20) for _ in range(400)) + "A" * 3000
    builder.sequence += (flank := builder.random(100)) + "TTTAGGG" * 30
    pair = simulate_pairs(builder.contigs, builder.transcripts, 1)[0]
    cases = {
        "repeat": (repeat[:60], reverse_complement(repeat[40:]), Fate.REPETITIVE),
        "poly-A": ("A" * 60, "T" * 60, Fate.REPETITIVE),
        "telomere": ("TTTAGGG" * 9, "CCCTAAA" * 9, Fate.REPETITIVE),
        "anchored": (flank[:60], "CCCTAAA" * 9, Fate.TIED),
        "rescued": (gene[150:210], reverse_complement(repeat[:60]), Fate.UNIQUE),
        "foreign": (builder.random(60), builder.random(60), Fate.UNPLACED),
        "unknown": ("N" * 60, "N" * 60, Fate.UNPLACED),
        "short": (gene[:12], "", Fate.TOO_SHORT),
        "lone": (builder.random(60), gene[:60], Fate.UNIQUE),
        "chimera": (gene[:60], other[:60], Fate.UNIQUE),
        "edge": (builder.random(15) + other[:50], reverse_complement(other[-50:] + "N" * 10), Fate.UNIQUE),
    }
    pairs = [
        replace(pair, name=name, mates=[replace(pair.mates[0], sequence=bases) for bases in case[:2]])
        for name, case in cases.items()
    ]
    genome = make_genome(builder.contigs | {"chr2": other})
    run, records = run_placement(genome, lane_of(tmp_path, pairs), tmp_path, workers)
    assert dict(run.pairs().collect()["read", "fate"].rows()) == {name: case[2] for name, case in cases.items()}
    assert (len(records), run.summary.samples[0].broken) == (2 * len(cases), 2)
    assert run.summary.samples[0].bounded >= 2
    assert "cut short" in run.summary.notes[-1]
    assert records["rescued", 1].is_proper_pair
    assert records["rescued", 1].reference_start == 800
    assert (records["lone", 0].is_unmapped, records["lone", 1].is_unmapped) == (True, False)
    assert [records["chimera", mate].reference_name for mate in range(2)] == ["chr1", "chr2"]
    assert [records["edge", mate].cigarstring for mate in range(2)] == ["15S50M", "50M10S"]


def test_a_run_in_which_nothing_aligns_still_ends_well(make_genome, workers, tmp_path):
    builder = Builder(4)
    run, records = run_placement(
        make_genome(builder.contigs), single_lane(tmp_path, [builder.random(50)]), tmp_path, workers
    )
    assert records["0", 0].is_unmapped
    assert run.summary.samples[0].fates[Fate.UNPLACED] == 1
    assert run.junctions().is_empty()
    assert run.candidates(0).is_empty()
    assert run.junction_reads("chr1", 100, 200).is_empty()
    assert placed_depths(run, 1, 100) == [0] * 100


def test_a_partial_copy_hides_no_whole_one(make_genome, workers, tmp_path):
    builder = Builder(4)
    units = [builder.random(75) for _ in range(12)]
    for unit in units:
        for copy in (unit[:56] + mutated(unit[56:], *range(19)), unit, unit):
            builder.add([copy])
    reads = [mutated(unit, 67) for unit in units]
    _, records = run_placement(make_genome(builder.contigs), single_lane(tmp_path, reads), tmp_path, workers)
    assert [record.get_tag("XP") for record in records.values()] == pytest.approx([0.5] * len(units), abs=0.05)
