from pathlib import Path

import pytest

from flatengine.core.endings import ALIGNMENT_FORMATS, HIT_FORMATS, output_format
from flatengine.core.errors import FileError
from flatengine.exports import destinations
from flatengine.exports.destinations import check_destinations, sample_paths


@pytest.fixture(params=[False, True])
def ignores_case(request, monkeypatch):
    monkeypatch.setattr(destinations, "_ignores_case", lambda folder: request.param)
    return request.param


@pytest.mark.parametrize(
    ("name", "formats", "expected"),
    [
        *(
            (name, HIT_FORMATS, "tsv")
            for name in ("hits", "hits.out", "run.1.5", "hits.gz", "HITS.TXT", "a.bam.tsv.xz")
        ),
        *((f"hits.{name}", HIT_FORMATS, name[:3].lower()) for name in ("csv.bz2", "BED", "bed.gz", "bam", "sam.gz")),
        *((f"hits.{name}", HIT_FORMATS, None) for name in ("xls", "xlsx.gz", "bam.gz", "gtf", "json", "tsv.GZ", "zip")),
        *((name, ALIGNMENT_FORMATS, None) for name in ("a.cram", "a.tsv", "a.txt", "a.gz", "a.bam.bai")),
        ("placed", ALIGNMENT_FORMATS, "bam"),
        ("junctions.txt.gz", ("bed",), "bed"),
        ("junctions.tsv", ("bed",), None),
    ],
)
def test_an_ending_gives_its_format_or_is_refused(name, formats, expected):
    if expected:
        assert output_format(Path(name), "it", formats) == expected
    else:
        with pytest.raises(FileError, match=rf"must end in \.{formats[0]}"):
            output_format(Path(name), "it", formats)


def test_the_probe_agrees_with_the_drive(tmp_path):
    (tmp_path / "small").touch()
    assert destinations._ignores_case(tmp_path / "yet to be made") == (tmp_path / "SMALL").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["small"]


def test_names_that_differ_in_case_collide_where_the_drive_ignores_it(tmp_path, ignores_case):
    outputs = [tmp_path / "Hits.tsv", tmp_path / "hits.TSV"]
    if ignores_case:
        with pytest.raises(FileError, match=r"this drive takes it for hits\.TSV"):
            check_destinations(outputs, [])
    else:
        check_destinations(outputs, [])


def test_each_sample_has_a_file_of_its_own(tmp_path, ignores_case):
    paths = sample_paths(tmp_path / "p.bam", ["a b", "a/b", "a_b", "WT", "wt"])
    names = [path.name[2:-4] for path in paths.values()]
    assert names == ["a_b~2", "a_b~3", "a_b", "WT", "wt~2" if ignores_case else "wt"]
    assert sample_paths(tmp_path / "p.sam.gz", ["a", "b"])["b"] == tmp_path / "p.b.sam.gz"
