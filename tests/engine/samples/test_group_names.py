from pathlib import Path

import pytest

from flatengine.samples.group_names import guessed_contrast, with_guessed_groups
from flatengine.samples.table import Lane, Sample


def guessed(names):
    return with_guessed_groups([Sample(name, (Lane(Path(name)),)) for name in names.split()])


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("wt_1 wt_2 ko_1 ko_2", "wt wt ko ko"),
        ("WT1 WT2 KOa KOb", "WT WT KO KO"),
        ("E0_1 E0_2 E1_1 E1_2", "E0 E0 E1 E1"),
        ("wt-A wt-B ko-A ko-B", "wt wt ko ko"),
        ("wt_9 wt_10 wt_11 ko_1 ko_2", "wt wt wt ko ko"),
        ("rep1_wt rep1_ko rep2_wt rep2_ko", "wt ko wt ko"),
        ("WTrep1 WTrep2 KOrep1 KOrep2", "WT WT KO KO"),
        ("SRR101_wt SRR102_wt SRR103_ko SRR104_ko", "wt wt ko ko"),
        ("study_wt_1 study_wt_2 study_ko_1 study_ko_2", "wt wt ko ko"),
        ("wt_0h_1 wt_0h_2 wt_6h_1 wt_6h_2 ko_0h_1 ko_0h_2", "wt_0h wt_0h wt_6h wt_6h ko_0h ko_0h"),
        ("day_1_rep1 day_1_rep2 day_7_rep1 day_7_rep2", "day_1 day_1 day_7 day_7"),
        (
            "Stage1_Batch1_Inx3 Stage1_Batch2_Inx4 Stage3_Batch1_Inx13 Stage3_Batch2_Inx14",
            "Stage1 Stage1 Stage3 Stage3",
        ),
        ("SRR101 SRR102 SRR103 SRR104", ""),
        ("sample_1 sample_2 sample_3 sample_4", ""),
        ("leaf root stem flower", ""),
        ("wt_1 wt_2 ko_1", ""),
        ("rep1 rep2 rep3 rep4", ""),
        ("1_1 1_2 2_1 2_2", ""),
        ("alone", ""),
        ("", ""),
    ],
)
def test_groups_are_guessed_only_where_each_has_replicates(names, groups):
    assert [each.group for each in guessed(names) if each.group] == groups.split()


def test_paired_samples_are_batches_and_the_controls_are_the_baseline():
    samples = guessed("patient1_tumour patient1_normal patient2_tumour patient2_normal")
    assert [(each.group, each.batch) for each in samples[1:3]] == [("normal", "patient1"), ("tumour", "patient2")]
    assert guessed_contrast(samples) == ("normal", "tumour")
    assert not any(each.batch for each in guessed("wt_mouse1 wt_mouse2 ko_mouse3 ko_mouse4"))
    assert guessed_contrast(guessed("treated1 treated2 untreated1 untreated2")) == ("untreated", "treated")
    assert guessed_contrast(guessed("growth1 growth2 rest1 rest2")) is None
