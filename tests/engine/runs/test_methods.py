"""The Methods say what a run did."""

from dataclasses import replace

import pytest

from flatengine.counts.molecule_totals import MoleculeTotals
from flatengine.kits.layout import Layout, LayoutUse
from flatengine.runs.matching.methods import match_methods
from flatengine.runs.placement.methods import place_methods
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.pairs import simulate_pairs
from tests.flowgrams import run_match
from tests.transcriptomes import Builder, lane_of, run_placement


@pytest.fixture(scope="module")
def builder():
    builder = Builder(5)
    builder.add(builder.parts([300, 150, 300], [90, 400]))
    return builder


@pytest.fixture(scope="module")
def matched(builder, make_genome, workers, tmp_path_factory):
    reads = simulate_flows([builder.sequence[at : at + 22] for at in range(0, 2_000, 4)]).reads
    return run_match(tmp_path_factory.mktemp("matched"), workers, make_genome(builder.contigs), reads).summary


def with_settings(summary, **settings):
    return replace(summary, settings=replace(summary.settings, **settings))


def test_the_cut_is_that_of_each_file(matched):
    (source,) = matched.sources
    assert f"references was {source.min_odds:.3g}." in match_methods(matched)
    assert "a gap or a tail) needed a ratio of 60." in match_methods(matched)
    eased = replace(source, path=source.path.with_name("b.sff"), min_odds=3.456, on_target_fraction=0.9)
    text = match_methods(replace(matched, sources=(replace(source, min_odds=16.0), eased)))
    assert "was 16 for simulated.sff; 3.46 for b.sff" in text and "came from the references (90%)" in text
    assert "did not record it" in match_methods(replace(matched, sources=(replace(source, min_odds=None),)))
    text = match_methods(with_settings(matched, e_value=0.01))
    assert "A match was reported if its E-value was at most 0.01." in text and "likelihood ratio" not in text


def test_both_nulls_are_named_where_both_are_used(matched):
    assert "run lengths" not in match_methods(matched)
    text = match_methods(with_settings(matched, null="paper"))
    assert "two null models: the independent run lengths" in text and "Markov model" in text


def test_each_layout_and_the_umis_are_told(matched):
    tailed = Layout(random5=10, random_is_umi=True, spacer5="GGG", tails="A")
    uses = LayoutUse(tailed, 300), LayoutUse(Layout(adapter3="AACTGT", umi_after_adapter=12), 100)
    summary = replace(matched, sources=(replace(matched.sources[0], mixture=uses),))
    text = match_methods(with_settings(summary, adapter5=""), ["leaf"])
    assert (
        "trimmed of 10 UMI bases before the insert, the spacer GGG and the poly-A tail (75.0% of the reads), "
        "or of the 3′ adapter AACTGT and the 12-base UMI after it (25.0% of the reads). "
        "Apart from the 5′ adapter, given by the user, the layout was found from the reads"
    ) in text
    assert "counts of leaf are of molecules" in text and "molecules" not in match_methods(matched)


def test_placement_tells_each_lanes_layout_and_strandedness(builder, make_genome, workers, tmp_path):
    lane = lane_of(tmp_path, simulate_pairs(builder.contigs, builder.transcripts, 600, stranded=True))
    summary = run_placement(make_genome(builder.contigs), lane, tmp_path, workers, max_intron=5_000)[0].summary
    text = place_methods(summary)
    assert "found to be stranded, with the first read antisense." in text and "limited to 5,000 bases" in text
    assert "trimmed" not in text and "UMI" not in text
    assert "own SNPs and indels and its insert sizes" in text and "estimated false discovery rate" in text
    (sample,) = summary.samples
    older = replace(sample, variants=None, insert_size=replace(sample.insert_size, components=()))
    text = place_methods(replace(summary, samples=(older,), false_calls=None))
    assert "learnt" not in text and "decoys" not in text and "at least 0.5 were called." in text
    cut = (LayoutUse(Layout(random5=8, random_is_umi=True), 9),)
    lanes = *sample.lanes, replace(sample.lanes[0], strandedness="unstranded", first_mates=cut)
    sample = replace(sample, lanes=lanes, strandedness="mixed", molecules=MoleculeTotals(5, 9, 0, 0))
    text = place_methods(replace(summary, samples=(sample,)))
    assert (
        "First reads were trimmed of nothing in lane 1 of s; of 8 UMI bases before the insert in lane 2 of s." in text
    )
    assert "antisense in lane 1 of s; unstranded in lane 2 of s." in text and "counts of s are of molecules" in text
