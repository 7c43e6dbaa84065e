"""Workbooks' sheets, merged cells and formulas, and the formats that are named and not read."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from hr_platform.readers import limits
from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.adp.invented import (
    as_csv,
    as_xls,
    as_xlsx,
    as_zip,
    loaded,
    objections,
    person,
    read,
    table,
    without_results,
    workforce,
)

PEOPLE = workforce(6)
HEADER, *ROWS = CLEAN = table(PEOPLE)
CSV = as_csv(CLEAN)


@pytest.mark.parametrize("save", [as_xlsx, as_xls])
def test_a_merged_cell_fills_its_rows_but_not_its_columns(save):
    people = [person(n, DepartmentCode="000100" if n < 4 else "000200") for n in range(1, 7)]
    header, *rows = ([None, *row] for row in table(people))
    code = header.index("Home Department Code")
    merged = [(2, 1, 2, 16), (3, code, 5, code), (6, code, 8, code), (0, 1, 1, 1)]
    export = read(save([header, [], [None, "Sales"], *rows], merged=merged))
    assert (objections(export), loaded(export)) == ("", people)


@pytest.mark.parametrize("save", [without_results, as_xlsx])
def test_a_formula_that_was_never_calculated_holds_the_file(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 700)
    columns = ["Associate ID", "Termination Date", "This is a Management position"]
    people = [row | {"Pay": "=1+1"} for row in PEOPLE]
    people[1] |= dict.fromkeys(columns, "=Z1")
    last = ["=Z1"] * len(HEADER)

    faults = read(save([*table(people), last])).faults

    assert set(faults["reason"]) == {
        "a formula that was never calculated (open the file in Excel and save it)"
    }
    assert faults.filter(line=3)["column"].to_list() == columns
    assert set(faults["line"]) == {3, 8}


def test_zero_and_an_empty_text_are_results_once_excel_has_saved_them():
    with zipfile.ZipFile(
        io.BytesIO(as_xlsx([["Position ID", "Location", "FLSA"], ["P1", "=0", "=Z1"]]))
    ) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b' fullCalcOnLoad="1"', b"")
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"><f>Z1</f><v>0</v>", b' t="str"><f>Z1</f><v></v>')
    export = read(as_zip(parts))
    assert objections(export) == ""
    assert export.rows.select("LocationCode", "FLSADescription").row(0) == ("0", "")


def test_the_sheets_are_named_and_a_setting_picks_one():
    data = as_xlsx(CLEAN[:3], CLEAN)
    with pytest.raises(
        UnreadableFile, match=r'"Sheet1", "Sheet2"; keep one, or name it as `sheet`'
    ):
        read(data)
    with pytest.raises(UnreadableFile, match='no sheet "Staff", only "Sheet1", "Sheet2"'):
        read(data, sheet="Staff")
    assert loaded(read(data, sheet="sheet2")) == PEOPLE


@pytest.mark.parametrize("data", [CSV, as_xlsx(CLEAN, []), as_xls(CLEAN)], ids=range(3))
def test_a_file_with_one_table_needs_no_sheet_of_that_name(data):
    assert loaded(read(data, sheet="Staff")) == PEOPLE


def as_tar(content):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo("a.csv")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def with_password(archive):
    flags = archive.index(b"PK\x01\x02") + 8
    return archive[:flags] + b"\x01" + archive[flags + 1 :]


HTML = "<!DOCTYPE html>\n<html><table><tr><td>Position ID</td></tr></table></html>"
REFUSED = [
    ("PGP; decrypt it", b"-----BEGIN PGP MESSAGE-----\n\njA0E\n"),
    ("PGP; decrypt it", b"\x85\x01\x0c\x03" + bytes(range(256))),
    ("PGP; decrypt it", b"\x8c\x0d\x04\x09" + bytes(range(256))),
    (r"web page \(HTML\).*save it as .xlsx", HTML.encode()),
    (r"web page \(HTML\)", HTML.encode("utf-16")),
    (
        "XML Spreadsheet 2003; open it",
        b'<?xml version="1.0"?>\n<?mso-application progid="Excel.Sheet"?>',
    ),
    ("a PDF; export", b"%PDF-1.7\n"),
    ("7z archive; unpack", b"7z\xbc\xaf\x27\x1c\x00\x04"),
    ("bzip2; unpack", bz2.compress(CSV)),
    ("xz; unpack", lzma.compress(CSV)),
    ("tar archive; unpack", as_tar(CSV)),
    ("JSON, which only feeds take", b'[{"Position ID": "P1"}]'),
    (r"\(.ods\); save", as_zip({"mimetype": "", "META-INF/manifest.xml": ""})),
    (r"\(.xlsb\); open", as_zip({"xl/workbook.bin": "", "[Content_Types].xml": ""})),
    ("zip of 2 files", as_zip({"a.csv": CSV, "b.csv": CSV})),
    ("packed twice", gzip.compress(as_zip({"a.csv": CSV}))),
    ("cut short", gzip.compress(CSV)[:-20]),
    ("has a password", with_password(as_zip({"a.csv": CSV}))),
    ("it is empty", b"\xef\xbb\xbf\r\n,,,\r\n"),
    ("it is empty", " \r\n".encode("utf-16")),
    ("it is empty", bytes(4096)),
    ("it is empty", gzip.compress(b"")),
    ("it is empty", as_xlsx([[" "]])),
    ('two columns headed "Location"', b"Position ID,Location,Location\nP1,094,1 Invented St\n"),
]


@pytest.mark.parametrize(("reason", "data"), REFUSED, ids=[reason[:12] for reason, _ in REFUSED])
def test_a_file_that_is_not_read_is_named_with_the_way_out(reason, data):
    with pytest.raises(UnreadableFile, match=reason) as caught:
        read(data)
    assert caught.value.__context__ is None
