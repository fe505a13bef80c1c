import pytest
import xlsxwriter

from flatengine.core.errors import FileError
from flatengine.kits.layout import Barcode
from flatengine.samples.sheet import read_barcodes
from tests.bam_files import mutations

SAMPLES = [Barcode("SEPT2", "ACGAGTGCGT"), Barcode("=1+1", "ACGCTCGACA")]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "sheet").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_barcodes(tmp_path / "sheet")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "sample,barcode\nSEPT2,ACGAGTGCGT\n=1+1,ACGCTCGACA",
        '\ufeffRun 3;;\r\n;;\r\n"Barcode";"Note";"Sample"\r\nacgagugcgu ;a;SEPT2\r\n;;\r\nACG CTC GACA;;=1+1\r\n',
        "SEPT2\tMID-01\n=1+1\tmid 2\n",
        "#SampleID\tPrimer\tBarcodeSequence\n#A note\nSEPT2\tCATGCTGCC\tACGAGTGCGT\n=1+1\tCATGCTGCC\tACGCTCGACA\n",
        "barcode ACGAGTGCGT   SEPT2\nbarcode ACGCTCGACA   =1+1\n",
        "well,library,index\n1,SEPT2,ACGAGTGCGT\n2,=1+1,ACGCTCGACA\n2,=1+1,ACGCTCGACA\n",
    ],
    ids=["plain", "spreadsheet", "names", "QIIME", "mothur", "repeated row"],
)
def test_sheets_as_people_save_them(read, text):
    assert read(text) == SAMPLES


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "sheet.xlsx") as book:
        book.add_worksheet().write_string(0, 0, "Notes")
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["Sample", "Barcode"])
        sheet.write_row(3, 1, [7, "IonXpress_002"])
        sheet.write_row(4, 1, ["SEPT2", "ACGAGTGCGT"])
    assert read_barcodes(tmp_path / "sheet.xlsx") == [Barcode("7", "TAAGGAGAAC"), SAMPLES[0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is not a sample sheet"),
        ("sample,barcode\na,ACGXGT\nb,ACGCTCGACA\n", "row 2: 'ACGXGT' is neither"),
        ("a,ACGXGT\nb,ACGCTCGACA\nc,ACGAGTGCGT\n", "row 1: 'ACGXGT' is neither"),
        ("sample,barcode\na,MID1\nb,\n", "row 3: 'b' has no barcode"),
        ("a,MID1\nb,ACGAGTGCGT\n", "row 2: a and b have the same barcode"),
        ("é,MID1".encode("utf-16"), "UTF-8"),
        (b"PK\3\4 and so on", "is not an Excel workbook"),
    ],
)
def test_faults_are_placed(read, content, cause):
    with pytest.raises(FileError, match=cause):
        read(content)


def test_damaged_sheets_give_barcodes_or_a_sentence(read):
    refused = 0
    for damaged in mutations(b'sample,barcode\nleaf,MID1\n"old root",ACGCTCGACA\n', 200):
        try:
            assert all(barcode.name and not barcode.sequence.strip("ACGT") for barcode in read(damaged))
        except FileError:
            refused += 1
    assert 0 < refused < 200
