"""What becomes of the reads across a rejected junction."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pysam
import pytest

from flatengine.core.jobs import finish
from flatengine.placer.inference.clipping import clipped
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.stored.rows import mate_rows
from flatengine.simulator.pairs import simulate_pairs
from tests.alignment_tags import assert_tags_as_samtools_gives
from tests.pileups import placed_depths
from tests.placements import Mate, Placement, catalogue_of, evidence_of
from tests.transcriptomes import Builder, introns_of, lane_of, mutated, read_bam, run_placement, verdicts_of


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    builder, folder = Builder(21), tmp_path_factory.mktemp("study")
    genes = [builder.add(builder.parts([220, 40, 35, 220], [90, 300, 130]), strand=strand) for strand in "+-"]
    genes.append(builder.add(parts := builder.parts([250, 250], [400])))
    copy = builder.add([mutated("".join(parts[::2]), 20, 480)], 0)
    pairs, genome = simulate_pairs(builder.contigs, builder.transcripts, 3000), make_genome(builder.contigs)
    run, records = run_placement(genome, lane_of(folder, pairs), folder, workers)

    def judged(target, *rejected, **verdicts):
        run = StoredPlacement(folder / "run", verdicts_of(rejected, **verdicts))
        finish(run.write_bam(target / "judged.bam", "s", workers, genome))
        return run, read_bam(target / "judged.bam")

    return SimpleNamespace(genes=genes, copy=copy, genome=genome, run=run, records=records, judged=judged)


def introns_in(record):
    position, introns = record.reference_start, []
    for operation, length in record.cigartuples or ():
        introns += [("chr1", position + 1, position + length)] * (operation == pysam.CREF_SKIP)
        position += length * (operation in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP))
    return introns


def pairs_by_intron(records):
    return Counter(intron for _, intron in {(name, i) for (name, _), each in records.items() for i in introns_in(each)})


def longest_piece(record, rejected):
    """The aligned bases, as (place in the read, place on the genome), between two rejected introns."""
    pieces = {}
    for at, place in record.get_aligned_pairs(matches_only=True):
        pieces.setdefault(sum(start <= place for _, start, _ in rejected), []).append((at, place))
    return max(pieces.values(), key=len)


@pytest.mark.parametrize(("gene", "numbers"), [(0, [0]), (0, [1]), (1, [1]), (1, [0, 2]), (0, [0, 1, 2])])
def test_reads_are_clipped_and_make_no_new_junction(study, tmp_path, gene, numbers):
    rejected = [introns_of(study.genes[gene])[number] for number in numbers]
    run, records = study.judged(tmp_path, *rejected)
    before, after = pairs_by_intron(study.records), pairs_by_intron(records)
    assert set(after) == set(before) - set(rejected)
    table = run.junctions().select("contig", "start", "end", "placed_reads").rows()
    assert {tuple(row[:3]): row[3] for row in table if row[3]} == after
    crossing = [key for key, each in study.records.items() if set(introns_in(each)) & set(rejected)]
    assert len(crossing) > 100
    for key in crossing:  # a short overhang may instead run on into the intron
        piece, now = longest_piece(study.records[key], rejected), records[key].get_aligned_pairs(matches_only=True)
        assert len(set(piece) - set(now)) <= 3 and len(now) < len(piece) + 12
        assert records[key].infer_query_length() == 75
    assert_tags_as_samtools_gives(tmp_path / "judged.bam", study.genome.path)
    depth = np.zeros(20_000, int)
    for first, last in (block for record in records.values() for block in record.get_blocks()):
        depth[first:last] += 1
    assert placed_depths(run, 1, 6000) == depth[:6000].tolist()


def test_reads_go_to_another_place_where_they_fit_whole(study, tmp_path):
    (junction,) = introns_of(study.genes[2])
    names = study.run.junction_reads(*junction)
    _, records = study.judged(tmp_path, junction)
    moved = [records[read, mate - 1] for read, mate, anchor in names["read", "mate", "anchor"].rows() if anchor > 15]
    assert len(moved) > 50
    assert all(each.reference_start >= study.copy.exons[0][0] - 1 and each.cigarstring == "75M" for each in moved)


def test_a_chosen_place_is_kept_without_its_rejected_junction(study, tmp_path):
    (junction,) = introns_of(study.genes[2])
    read = study.run.junction_reads(*junction).sort("anchor").row(-1, named=True)
    place = study.run.candidates(read["pair_id"])["place"][0]
    run, records = study.judged(tmp_path, junction, chosen=[("s", read["read"], place)])
    record = records[read["read"], read["mate"] - 1]
    assert record.reference_end < study.copy.exons[0][0] and "S" in record.cigarstring and not introns_in(record)
    assert run.candidates(read["pair_id"])["place", "chosen"].row(0) == (place, True)


@pytest.mark.parametrize(
    ("cigar", "left", "moved"),
    [("50M1D100N20M", "50M20S", 0), ("50M2I100N20M", "50M22S", 0), ("3S20M100N2D50M4S", "23S50M4S", 122)],
)
def test_an_indel_beside_the_junction_is_clipped_with_it(study, cigar, left, moved):
    mate = Mate(int(study.genome.starts[0]) + 100, cigar)
    catalogue = catalogue_of(study.genome, mate.introns)
    after = clipped(evidence_of([[Placement(mate)]], catalogue), np.array([0]), np.array([False, True, False]))
    row = mate_rows(study.genome, after.candidates, np.array([0])).row(0, named=True)
    assert (row["cigar"], row["start"], row["end"]) == (left, 101 + moved, 150 + moved)
