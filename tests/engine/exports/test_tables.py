import csv
import gzip
import zipfile

import fastexcel
import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.tables import workbook
from flatengine.tables.writing import hit_lines, write_table

NAMES = ["=1+1", "SEPT2", "<b>x</b>", "2310009E13", "-2+3", "@a", 'é, "b"']
TABLE = pl.DataFrame(
    {
        "=name": NAMES,
        "strand": list("+-+-+-+"),
        "score": [-0.1, 1e-30, None, 3, 4, 5, 6],
        "exact": [True] + [False] * 6,
    },
    schema_overrides={"strand": pl.Categorical, "score": pl.Float32},
)


def written(tmp_path, name, rows=TABLE, **options):
    finish(write_table(rows, tmp_path / name, **options))
    return tmp_path / name


def test_tsv_keeps_names_as_they_are(tmp_path):
    assert pl.read_csv(written(tmp_path, "t.tsv"), separator="\t", schema=TABLE.schema).equals(TABLE)
    assert gzip.decompress(written(tmp_path, "t.tsv.gz").read_bytes()) == (tmp_path / "t.tsv").read_bytes()


def test_tsv_quotes_nothing(tmp_path):
    rows = pl.DataFrame({"read_id": [0], "library": ['5" gel\tslice'], 'the "read"': ['"a"']})
    expected = 'library\tthe "read"\n5" gel slice\t"a"\n'
    assert written(tmp_path, "t.tsv", rows.drop("read_id")).read_text() == expected
    assert bytes(hit_lines(rows, with_header=True)).decode() == expected


def test_a_row_of_tsv_is_one_line(tmp_path):
    rows = pl.DataFrame({"note": ["two\nlines\there", ""], "starts": [[1, 2], []]})
    assert written(tmp_path, "t.tsv", rows).read_text() == "note\tstarts\ntwo lines here\t1,2\n\t\n"
    assert written(tmp_path, "t.tsv", rows.clear()).read_text() == "note\tstarts\n"


def test_csv_runs_no_formula(tmp_path):
    with written(tmp_path, "t.CSV").open(encoding="utf-8") as file:
        names, strands, scores, _ = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "SEPT2", "<b>x</b>", "2310009E13", "'-2+3", "'@a", 'é, "b"')
    assert (strands[1:3], scores[1]) == (("+", "-"), "-0.1")


def test_a_workbook_goes_on_to_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4)
    path = written(tmp_path, "t.xlsx", about=[("Made with", "<r>FlatGUI</r>")])
    book = fastexcel.read_excel(path)
    assert book.sheet_names == ["Table", "Table 2", "About"]
    first, second, about = (book.load_sheet(name).to_polars() for name in book.sheet_names)
    assert [*first["=name"], *second["=name"]] == NAMES
    assert first.rows()[:3] == [("=1+1", "+", -0.1, True), ("SEPT2", "-", 1e-30, False), ("<b>x</b>", "+", None, False)]
    assert about["value"][0].strip() == "<r>FlatGUI</r>"
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_excel_cuts_nothing_off_silently(tmp_path):
    with pytest.raises(FileError, match="a value of note is longer"):
        written(tmp_path, "t.xlsx", pl.DataFrame({"note": ["x" * 40_000]}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["t.tsv", "t.xlsx"])
def test_cancelling_leaves_nothing(tmp_path, name):
    job = write_table(TABLE, tmp_path / name)
    next(job)
    job.close()
    assert not list(tmp_path.iterdir())
