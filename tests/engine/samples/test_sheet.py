import zipfile

import pytest
import xlsxwriter

from flatengine.core.errors import FileError
from flatengine.samples.filling import absent_names, labelled, sheet_samples
from flatengine.samples.sheet import is_sample_sheet, read_sheet
from flatengine.samples.table import Lane, Sample, SampleTable
from tests.bam_files import mutations
from tests.read_files import write_reads, write_sam

ROWS = [["sample", "group", "batch", "reads"], ["wt 1", "TCGA", 1, "a.fq"], ["kö", "mutant", 2, "sub/b.fq"]]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "sheet").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(tmp_path / "sheet")

    return read


@pytest.fixture
def expected(tmp_path):
    return tuple(Sample(name, (Lane(tmp_path / file),), group, str(batch)) for name, group, batch, file in ROWS[1:])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffsep=;\r\nMy sample group;;\r\n;;\r\n" + CLEAN.replace(",", " ; ").replace("\n", ";\r\n") + ";;;;\r\n",
        "```\n" + CLEAN.replace(",", "\t").replace(" ", "\xa0").replace("ö", "o\u0308").replace("\n", "\r") + "```",
        "FASTQ_1,Note,Condition,Sample ID,BATCH\na.fq,x,TCGA,wt 1,1.0\n# b.fq,,,old,\nsub\\b.fq,,mutant,kö,2.0\n",
        CLEAN.replace(",1,", ",1E+00,").replace(",2,", ",２,") + "Total,,3,\n",
        "| sample | group | batch | reads |\n|-|-|-|-|\n| wt 1 | TCGA | 1 | a.fq |\n| kö | mutant | 2 | sub/b.fq |\n",
        "sample,index,group,batch,reads,mates\nwt 1,ACGTAC,TCGA,1,a.fq,NA\nkö,TTGCAA,mutant,2,sub/b.fq,\n",
    ],
    ids=["clean", "Excel's CSV", "pasted", "other headings", "numbers", "Markdown", "index reads"],
)
def test_text_as_people_save_it(read, expected, text, tmp_path):
    assert sheet_samples(read(text), pair=True).samples == expected
    assert is_sample_sheet(tmp_path / "sheet")


def test_an_excel_workbook(tmp_path, expected):
    with xlsxwriter.Workbook(path := tmp_path / "sheet.xlsx") as book:
        book.add_worksheet().write_string(0, 0, "Notes")
        book.add_worksheet()
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number + 2, 1, row)
    assert sheet_samples(read_sheet(path), pair=True).samples == expected


def test_two_worksheets_of_samples_are_not_chosen_between(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "sheet.xlsx") as book:
        for name, row in zip(("old", "new"), ROWS[1:], strict=True):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ROWS[0])
            sheet.write_row(1, 0, row)
    with pytest.raises(FileError, match="old and new both list samples"):
        read_sheet(path)


def test_an_opendocument_spreadsheet(tmp_path, expected):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS)
    table = f'<office:body><office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path := tmp_path / "sheet.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{table}</office:body></office:document-content>")
    assert sheet_samples(read_sheet(path), pair=True).samples == expected


def test_names_that_look_like_numbers_or_comments_stay(read):
    names = [row.sample for row in read("sample,group\n1.10,a\n1.0,a\n007,b\n1E5,b\n#3,b\n").rows]
    assert names == ["1.10", "1.0", "007", "1E5", "#3"]


def test_a_sheet_of_barcodes_may_have_groups_and_counts(read):
    rows = read("name,reads,tag,group\nleaf,1200,MID1,a\nroot,900,ACGCTCGACA,b\n").rows
    assert [(row.sample, row.reads, row.barcode, row.group) for row in rows] == [
        ("leaf", None, "ACGAGTGCGT", "a"),
        ("root", None, "ACGCTCGACA", "b"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,group\n", "has no samples"),
        ("group,reads\na,a.fq\n", "row 1 has no heading `sample`"),
        ("sample,reads\na,a.fq\n,b.fq\n", "row 3: the sample has no name"),
        ("sample,group,reads\na,x,a.fq\nb,x,\n", "row 3: 'b' has no file of reads"),
        ("sample,group,reads\na,x,a.fq\na,y,b.fq\n", "row 3: a is in the group y here, but in x above"),
        ("sample,group\na,wt\nb,WT\n", "row 3: 'WT' is nearly the same as 'wt'"),
        ("sample,reads\nko,a.fq\nKo.,b.fq\n", "if they are one sample"),
        ("sample,group\nwt, 1,x\n", "row 2 has more cells"),
        ('sample,group\na,"x\nb,y\n', "row 2 opens a quotation mark"),
        ("sample,group\na,#REF!\n", "row 2 holds the spreadsheet error #REF!"),
        ("sample,group,group\na,x,y\n", "two columns headed group"),
        ("sample,reads,other end\na,a_1.fq,a_2.fq.gz\n", "'other end' names files"),
        ("sample,reads\na,a.fq\nb,./a.fq\n", "is given twice"),
        ("sample,reads,barcode\na,a.fq,MID1\nb,a.fq,\n", "is given twice"),
        ("sample,reads,barcode\na,a.fq,MID1\nb,a.fq,MID1\n", "row 3: a and b have the same barcode"),
    ],
)
def test_faults_are_named(read, text, cause):
    with pytest.raises(FileError, match=cause):
        sheet_samples(read(text), pair=True)


def test_damaged_sheets_give_samples_or_a_sentence(read):
    refused = 0
    for damaged in mutations(CLEAN.encode(), 300):
        try:
            assert all(sample.name for sample in sheet_samples(read(damaged), pair=True).samples)
        except FileError:
            refused += 1
    assert 0 < refused < 300


def test_mates_in_rows_of_their_own_are_paired(read, tmp_path):
    files = [write_reads(tmp_path / f"x_{mate}.fq", mate=mate) for mate in (1, 2)]
    (sample,) = sheet_samples(read("sample,group,file\nx,,x_1.fq\nx,wt,x_2.fq\n"), pair=True).samples
    assert sample == Sample("x", (Lane(*files),), "wt")


@pytest.mark.parametrize(
    ("rows", "groups"),
    [
        ("wt,both.sam,\nko,both.sam,\n", {"wt": ("a", "c"), "ko": ("b",)}),
        ("run,both.sam,\n", {"run.wt": ("a", "c"), "run.ko": ("b",)}),
        ("x,both.sam,wt\ny,both.sam,b\n", {"x": ("a", "c"), "y": ("b",)}),
    ],
)
def test_rows_take_their_read_groups(read, tmp_path, rows, groups):
    write_sam(tmp_path / "both.sam", {"a": "wt", "b": "ko", "c": "wt"})
    samples = sheet_samples(read("sample,reads,read_group\n" + rows), pair=True).samples
    assert {sample.name: sample.lanes[0].read_groups for sample in samples} == groups


def test_labels_find_their_samples_but_never_by_a_doubtful_likeness(read, tmp_path):
    names = "wt_1", "ko", "dox+", "x_1_12", "Aa", "aa"
    table = SampleTable(tuple(Sample(name, (Lane(tmp_path / f"{name}_R1.fq"),)) for name in names))
    sheet = read("sample,group\nWT-01,a\nko_R1.fq,b\ndox-,c\nx_11_2,d\nAA,e\n")
    assert [sample.group for sample in labelled(table, sheet).samples] == ["a", "b", "", "", "", ""]
    assert absent_names(sheet, table.samples) == ["dox-", "x_11_2", "AA"]


@pytest.mark.parametrize(
    "text",
    [
        "Each sample has a file of reads, and a batch of its own.\nThey were sequenced in May.\n",
        "Notes\n\n| file | sample |\n|-|-|\n| a.fq | leaf |\n\nThe leaves\nwere picked\nin May,\nat dawn.\n",
    ],
)
def test_notes_that_speak_of_samples_are_no_sheet(tmp_path, text):
    (tmp_path / "notes.txt").write_text(text)
    assert not is_sample_sheet(tmp_path / "notes.txt")
