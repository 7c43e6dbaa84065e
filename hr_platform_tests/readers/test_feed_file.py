import gzip
import io
import json
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter

from hr_platform.config import Feed
from hr_platform.readers.faults import describe_faults
from hr_platform.readers.feed_file import FeedOptions, read_feed_file
from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.adp.invented import as_csv, as_xlsx, as_zip, serial, without_results

RECORDS = [{"Id": "007", "Name": "Zoë", "Note": None}, {"Id": "1E2", "Name": "NA", "Note": "a,b"}]
CSV = 'Id,Name,Note\n007,Zoë,\n1E2,NA,"a,b"\n'


def read(data, name="file.csv", **declared):
    feed = Feed(folder="f", mode="append", **declared)
    return read_feed_file(
        data if isinstance(data, bytes) else data.encode(), name, FeedOptions(feed)
    )


def table(file):
    assert file.faults.is_empty(), describe_faults(file.faults)
    return {each.name: list(values) for each, values in zip(file.columns, file.values, strict=True)}


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("plain.csv", CSV),
        ("windows.csv", CSV.replace("\n", "\r\n").encode("cp1252")),
        ("tabs.txt", "Id\tName\tNote\n007\t Zoë \t\n\n1E2\tNA\ta,b".encode("utf-16")),
        ("excel.csv", "sep=;\nContacts\n\nId;Name;Note\n007;Zoë;\n;;\n1E2;NA;a,b\n"),
        ("totals.csv", CSV + "Id,Name,Note\nReport Totals:,Count Of Employees In Report:2\n"),
        ("array.json", json.dumps(RECORDS, indent=2).encode("utf-8-sig")),
        ("lines.jsonl", "\r\n".join(map(json.dumps, RECORDS)) + "\r\n\r\n"),
        ("lines.JSON", "\n".join(map(json.dumps, RECORDS))),
        ("api.json", json.dumps({"count": 2, "value": RECORDS})),
        ("cases.jsonl", "\n".join(map(json.dumps, RECORDS)).replace('"Id": "1', '"ID": "1')),
        ("sum.csv", CSV + "Total,,1239.75\n"),
        ("data.parquet", parquet(pl.DataFrame(RECORDS))),
        ("a.csv.gz", gzip.compress(CSV.encode())),
        ("a.json.gz", gzip.compress(json.dumps(RECORDS).encode())),
        ("a.json~2.gz", gzip.compress(json.dumps(RECORDS).encode("utf-16"))),
        ("json.zip", as_zip({"a.jsonl": "\n".join(map(json.dumps, RECORDS))})),
        ("parquet.zip", as_zip({"a.parquet": parquet(pl.DataFrame(RECORDS))})),
        ("null.csv", CSV.replace("Zoë,", "Zoë,Null")),
        ("formulas.csv", CSV.replace("007", '="007"').replace("1E2", '"=""1E2"""')),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_every_format_gives_the_same_text(name, data):
    assert table(read(data, name)) == {
        "Id": ["007", "1E2"],
        "Name": ["Zoë", "NA"],
        "Note": [None, "a,b"],
    }


def test_declared_types_read_the_spellings_that_people_use():
    text = (
        "N;Score;Done;Day;At\n"
        "1;1.5;Yes;03/04/2025;2025-03-04T10:00:00+02:00\n"
        "2.0;-2;false;4 Mar 2025;3/4/2025 1:30 PM\n"
        ";;;00/00/0000;2025-03-04 10:00:00.25\n"
    )
    types = {"n": "integer", "Score": "float", "Done": "boolean", "Day": "date", "At": "timestamp"}

    assert table(read(text, types=types)) == {
        "N": [1, 2, None],
        "Score": [1.5, -2.0, None],
        "Done": [True, False, None],
        "Day": [date(2025, 3, 4), date(2025, 3, 4), None],
        "At": [
            datetime(2025, 3, 4, 8),
            datetime(2025, 3, 4, 13, 30),
            datetime(2025, 3, 4, 10, 0, 0, 250000),
        ],
    }


def test_json_and_parquet_values_become_text_whatever_their_types():
    lines = '{"a": 12345678901234567890, "b": {"c": [1]}}\n{"a": "x", "d/e": true}'
    assert table(read(lines, "x.jsonl")) == {
        "a": ["12345678901234567890", "x"],
        "b": ['{"c":[1]}', None],
        "d/e": [None, "true"],
    }
    frame = pl.DataFrame({"a": [7], "b": [[1, 2]], "c": [datetime(2025, 3, 4, 10)]})
    assert table(read(parquet(frame), types={"c": "timestamp"})) == {
        "a": ["7"],
        "b": ["[1,2]"],
        "c": [datetime(2025, 3, 4, 10)],
    }


def test_columns_are_kept_dropped_and_split():
    text = "Id|Email|SSN|^.*$\n1|a@b.example|9|x\n2||9|y\n"
    split = {"EmailUserName": ["a", None], "EmailDomain": ["b.example", None]}

    dropped = read(text, drop=["ssn"], split_email="email", separator="|")

    assert (
        table(dropped)
        == {"Id": ["1", "2"], "Email": ["a@b.example", None], "^.*$": ["x", "y"]} | split
    )
    assert dropped.ignored == ("SSN",)
    assert table(read(text, keep=["ID"])) == {"Id": ["1", "2"]}


@pytest.mark.parametrize(
    ("text", "declared", "reason"),
    [
        ("Id,N\n1,1\n2,1.5\n", {"types": {"N": "integer"}}, "line 3, N: not a whole number"),
        ('Id,N\n1,"1,5,0"\n', {"types": {"N": "float"}}, "line 2, N: not a number"),
        ("Id;N\n1;1.23457E+11\n", {"types": {"N": "integer"}}, "line 2, N: not a whole number"),
        ("Id,N\n1,20250304\n2,5\n", {"types": {"N": "timestamp"}}, "line 3, N: not a date"),
        ("Id,N\n1,a\n,b\n", {"key": ["Id"]}, "line 3, Id: blank, and part of the key"),
        ("Id,N\n1,soon\n", {"key": ["Id"], "newest_by": "N"}, "line 2, N: not a date, a time"),
        ("Id,N\n1,a\n2,b,c\n", {}, "line 3: the number of cells is 3"),
        ("Id,N\n1," + "x" * 256, {}, "line 2, N: longer than 255"),
    ],
)
def test_a_bad_row_is_named_by_line_and_column(text, declared, reason):
    assert describe_faults(read(text, **declared).faults).startswith(reason)


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.json", '[{"Id": 1}, {"Id"', "not valid JSON"),
        ("a.parquet", parquet(pl.DataFrame({"Id": [1]}))[:-9], "damaged or unfinished"),
        ("a.csv", "Name,Note\nx,y\n", "no column Id"),
        ("a.csv", "Id,id\n1,2\n", "repeats another"),
        ("a.csv", "Id,LoadedAt\n1,2\n", "list it under `drop`"),
        ("a.csv", "Id,N\n1,2\nCount Of Employees In Report:2\n", "total line counts 2"),
        ("a.xls", "<html><table><tr><td>Id</td></tr></table></html>", "web page"),
        ("a.csv.pgp", "-----BEGIN PGP MESSAGE-----\n\nabc\n", "PGP"),
        ("a.csv", "\n" * 70 + "Id\n1\n", "no header in the first 60 rows"),
        ("a.xlsx", as_xlsx([["Id"], ["1"]], [["Id"], ["2"]]), '"Sheet1", "Sheet2"; keep one'),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_says_why(name, data, reason):
    with pytest.raises(UnreadableFile, match=reason):
        read(data, name, key=["Id"])


def test_a_broken_json_line_is_a_bad_row():
    file = read('{"Id": 1}\n{"Id": \n[1]\n', "a.jsonl")
    assert file.faults["line"].to_list() == [2, 3]


@pytest.mark.parametrize(
    "text", ["1,Sales\n2,Ops\n", "Department list,2025\nCode,Name\n", "Unit\nSales\nLabs; Ops\n"]
)
def test_a_header_that_may_be_a_row_is_not_guessed(text):
    with pytest.raises(UnreadableFile, match="cannot be told from its rows"):
        read(text)


HOURS = [["Who", "Unit", "Hours"], ["A1", "Sales", "5"], ["A2", "Sales", "3"], ["A3", "Plant", "4"]]


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
@pytest.mark.parametrize(
    ("heading", "subtotal"),
    [
        (["Unit: Sales", "", ""], ["Sales Total", "", "8"]),
        (["Sales"], ["", "Sales Count", "2"]),
        (["Dept 100"], ["Total Sales", "", "8"]),
        (["", "Sales", ""], ["Subtotal", "", "8"]),
        (["000100 - Sales", "", ""], ["2", "Sales Count", ""]),
        (["---", "----", "-----"], ["This report is for internal use only."]),
    ],
)
def test_headings_subtotals_and_footers_are_not_rows(heading, subtotal, save):
    rows = [HOURS[0], heading, *HOURS[1:3], subtotal, heading, HOURS[3]]
    assert table(read(save(rows))) == {name: cells for name, *cells in zip(*HOURS, strict=True)}


@pytest.mark.parametrize(
    "row",
    [
        ["A4", "", ""],
        ["EXEC", "", ""],
        ["Unknown", "", ""],
        ["A4", "Cycle Count", ""],
        ["", "Total Rewards", "1"],
    ],
)
def test_a_nearly_empty_row_is_still_a_row(row):
    assert read(as_csv([*HOURS, row])).rows == 4


def test_a_file_cut_in_its_first_cell_is_not_taken_for_a_heading():
    data = as_csv([HOURS[0], ["Sales"], *HOURS[1:]]) + b"Pla"
    assert describe_faults(read(data).faults) == "line 6: the file ends in the middle of this row"


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf\r\n,,\r\n", as_xlsx([])], ids=range(3))
def test_a_blank_file_has_no_rows(data):
    assert table(read(data)) == {}


def test_null_is_blank_but_in_a_name():
    file = read("Surname,Note,N\nNull,null,NULL\n", types={"N": "integer"})
    assert table(file) == {"Surname": ["Null"], "Note": [None], "N": [None]}


def test_a_sentinel_is_no_date_unless_it_is_part_of_the_key():
    text = "From,To,At\n01/01/1900,12/31/9999,0001-01-01 00:00:00\n"
    types = {"From": "date", "To": "date", "At": "timestamp"}
    assert table(read(text, key=["From"], types=types)) == {
        "From": [date(1900, 1, 1)],
        "To": [None],
        "At": [None],
    }


def test_a_workbook_gives_serial_dates_merged_cells_and_the_chosen_sheet():
    day = serial(date(2025, 3, 4))
    rows = [["Unit", "Day", "At", "N"], ["Sales", day, day + 0.75, day], ["", day + 1, "", 2]]
    data = as_xlsx(rows, [rows[0], ["Other", day, day, 1]], merged=[(1, 0, 2, 0)])
    assert table(read(data, sheet="Sheet1", types={"Day": "date", "At": "timestamp"})) == {
        "Unit": ["Sales", "Sales"],
        "Day": [date(2025, 3, 4), date(2025, 3, 5)],
        "At": [datetime(2025, 3, 4, 18), None],
        "N": ["45720", "2"],
    }


def test_a_formula_without_a_result_is_a_fault_only_in_a_kept_column():
    data = without_results([["Id", "Text", "N", "Pay"], ["A1", '="x"', "=1+1", "=2"]])
    faults = read(data, types={"N": "integer"}, drop=["Pay"]).faults
    assert faults["column"].to_list() == ["Text", "N"]
    assert all("never calculated" in reason for reason in faults["reason"])


def test_a_row_about_totals_is_still_a_row():
    text = "Course,Hours\nTotals for beginners,5\nTotal recall,3\n"
    assert table(read(text))["Hours"] == ["5", "3"]
    assert table(read(text + "Cycle Count,\n"))["Hours"] == ["5", "3", None]


@pytest.mark.parametrize(("second", "lines"), [("[$€-407]0.00", [3]), ("[$£-809]0", []), ("0", [])])
def test_a_workbook_is_held_for_a_second_currency_that_only_its_formats_show(second, lines):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Note", "Unit", "Amount"])
        for row, (amount, shown) in enumerate([(10, "[$£-809]0.00"), (20, second)], start=1):
            sheet.write_row(row, 0, ["x", f"U{row}"])
            sheet.write_number(row, 2, amount, book.add_format({"num_format": shown}))

    file = read(saved.getvalue(), "budget.xlsx", types={"Amount": "float"}, drop=["Note"])

    assert file.faults["line"].to_list() == lines
    assert ("another currency" in file.reason) == bool(lines)
    assert file.values[1].to_list() == [10, 20]
