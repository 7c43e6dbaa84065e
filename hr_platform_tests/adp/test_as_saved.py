"""However a file was saved, it gives the same rows and no reason for a hold."""

import csv
import gzip
from datetime import date

import polars as pl
import pytest

from hr_platform.readers import delimited
from hr_platform.readers.formats import open_grid
from hr_platform_tests.adp.invented import (
    SSN,
    as_csv,
    as_xls,
    as_xlsx,
    as_zip,
    loaded,
    objections,
    person,
    read,
    read_people,
    serial,
    table,
    workforce,
)
from hr_platform_tests.roster import SCHEMA

PEOPLE = workforce()
HEADER, *ROWS = CLEAN = table(PEOPLE)
REAL_DATES = table(PEOPLE, spell=lambda day: day)
TITLES = [["Roster, all companies"], ['Run by "HR'], ["Sorted by", "Position ID"], []]
FOOTER = ["Report Totals:", "", "", "", "Count Of Employees In Report:24"]


def spelled(pattern):
    return as_csv(table(PEOPLE, spell=lambda day: pattern.format(day)))


def padded_to_width(row):
    return [*row, *[""] * (len(HEADER) - len(row))]


def resaved_by_excel():
    people = [row | {"Home Department Code": row["Home Department Code"][2:]} for row in PEOPLE]
    return as_csv(table(people, spell=lambda day: f"{day.month}/{day.day}/{day:%y}"))


def upper_case_layout():
    names = {
        "Payroll Company Code": "COMPANY CODE",
        "Legal First Name": "PAYROLL FIRST NAME",
        "Home Department Code": "HOME DEPARTMENT",
        "Job Title Description": "JOB TITLE",
        "Work Contact: Work Email": "WORK E-MAIL",
    }
    people = [dict(row) for row in PEOPLE]
    for row in people:
        row["Home Department Code"] += " - " + row.pop("Home Department Description")
        row["Position Status"] = f"{row['Position Status'][0]} - {row['Position Status']}"
        row["Job Title Description"] = "J40 - " + row["Job Title Description"]
    header, *rows = table(people)
    return as_csv([[names.get(name, name.upper()) for name in header], *rows])


def with_extra(header, value):
    return [[header, *HEADER], *([value, *row] for row in ROWS)]


def as_formulas(rows):
    return [[f'="{cell.replace(chr(34), 2 * chr(34))}"' for cell in row] for row in rows]


def with_bare_formulas():
    rows = [[*map('="{}"'.format, row[:13]), *row[13:]] for row in with_extra("Pay", "1,200")]
    return "".join(",".join(row[:13]) + "," + as_csv([row[13:]]).decode() for row in rows).encode()


SENTINELS = [
    *("12/31/9999", "31/12/9999", "9999-12-31 23:59:59", "99991231", "31-DEC-4712", "99/99/9999"),
    *("01/01/1900", "1/0/1900", "01/01/0001", "0001-01-01T00:00:00", "12/30/1899", "1/1/1753"),
    *("Jan  1 1900 12:00AM", "NULL", "null"),
]
SAVED = {
    "clean": as_csv(CLEAN),
    "byte-order mark, all quoted": as_csv(CLEAN, "utf-8-sig", quoting=csv.QUOTE_ALL),
    "windows-1252, semicolons": as_csv(CLEAN, "cp1252", delimiter=";"),
    "utf-16, tabs": as_csv(CLEAN, "utf-16", delimiter="\t"),
    "utf-16 without a mark": as_csv(CLEAN, "utf-16-le"),
    "big-endian utf-16": as_csv(CLEAN, "utf-16-be"),
    "pipes, line feeds": as_csv(CLEAN, delimiter="|", lineterminator="\n"),
    "carriage returns": as_csv(CLEAN, lineterminator="\r"),
    "doubled carriage returns": as_csv(CLEAN, lineterminator="\r\r\n", quoting=csv.QUOTE_ALL),
    "no last line end": as_csv(CLEAN).rstrip(),
    "end-of-file mark": as_csv(CLEAN) + b"\x1a",
    "sep line": b"sep=;\r\n" + as_csv(CLEAN, delimiter=";"),
    "padded cells": as_csv([[f" {cell}\xa0" for cell in row] for row in CLEAN]),
    "space before quotes": as_csv(CLEAN, quoting=csv.QUOTE_ALL).replace(b'","', b'", "'),
    "unescaped quotes": as_csv(CLEAN).replace(b'"Keeper of the ""Log"""', b'Keeper of the "Log"'),
    "spare separator on rows": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "spare separator on header": as_csv([[*HEADER, ""], *ROWS]),
    "spare separators on all": as_csv([[*row, "", ""] for row in CLEAN]),
    "blank rows": as_csv([[], HEADER, [], *ROWS[:5], padded_to_width([]), [" "], *ROWS[5:], []]),
    "columns reversed": as_csv([row[::-1] for row in CLEAN]),
    "snake-case header": as_csv([[name.lower().replace(" ", "_") for name in HEADER], *ROWS]),
    "sections in header": as_csv([[f"{name}\n(Personal Profile)" for name in HEADER], *ROWS]),
    "upper-case layout": upper_case_layout(),
    "private column": as_csv(with_extra("Tax ID (SSN)", SSN)),
    "line breaks in a cell": as_csv(with_extra("Address", '1 High St,\r\n\r\n"The Barn"\nLeeds')),
    "near namesake": as_csv(with_extra("Previous Termination Date", "01/02/2003")),
    "lesser alias beside header": as_csv(with_extra("First Name", "Other")),
    "same column twice": as_csv([[*row, row[1]] for row in CLEAN]),
    "titles and totals": as_csv([*TITLES, *CLEAN, [], FOOTER]),
    "titles and totals, padded": as_csv(map(padded_to_width, [*TITLES, *CLEAN, [], FOOTER])),
    "total without line end": as_csv([*CLEAN, FOOTER]).rstrip(),
    "totals for each person": as_csv(
        [HEADER, *(r for row in ROWS for r in (row, padded_to_width([f"Totals For {row[0]}:"])))]
    ),
    "total with the last ID": as_csv([*CLEAN, padded_to_width(["Grand Total", ROWS[-1][1]])]),
    "count in the ID column": as_csv([*CLEAN, padded_to_width(["Report Totals:", "24"])]),
    "bare total with the last ID": as_csv([*CLEAN, padded_to_width(ROWS[-1][:2])]),
    "page notes": as_csv([*CLEAN, ["Page 1 of 1"], ["Generated on 06/30/2025"]]),
    "header again": as_csv([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "two files joined": as_csv(CLEAN[:9], "utf-8-sig") + as_csv([HEADER, *CLEAN[9:]], "utf-8-sig"),
    "repeated row": as_csv([*CLEAN, ROWS[3]]),
    "day first": spelled("{:%d/%m/%Y}"),
    "iso": spelled("{:%Y-%m-%d}"),
    "iso with time": spelled("{:%Y-%m-%d}T00:00:00.000Z"),
    "twelve-hour time": spelled("{:%m/%d/%Y} 12:00:00 AM"),
    "compact": spelled("{:%Y%m%d}"),
    "dotted": spelled("{:%d.%m.%Y}"),
    "short month name": spelled("{:%d-%b-%y}"),
    "long month name": spelled("{:%A, %B %d, %Y}"),
    "placeholder dates": as_csv(table(PEOPLE, no_date="00/00/0000")),
    **{f"no date as {each}": as_csv(table(PEOPLE, no_date=each)) for each in SENTINELS},
    "formulas around the text": with_bare_formulas(),
    "formulas around the text, quoted": as_csv(as_formulas([*CLEAN, FOOTER])),
    "formulas as a workbook's text": as_xlsx(as_formulas(CLEAN), strings_to_formulas=False),
    "gzip": gzip.compress(as_csv(CLEAN)),
    "gzip in two parts": gzip.compress(as_csv(CLEAN[:9])) + gzip.compress(as_csv(CLEAN[9:])),
    "gzip of a workbook": gzip.compress(as_xlsx(CLEAN)),
    "zip": as_zip({"out/": "", "out/a.csv": as_csv(CLEAN), "__MACOSX/out/._a.csv": "x"}),
    "zip of a workbook": as_zip({"a.xlsx": as_xlsx(CLEAN)}),
    "xlsx of serial numbers": as_xlsx(table(PEOPLE, spell=serial, no_date=0)),
    "xlsx that counts from 1904": as_xlsx(
        table(PEOPLE, spell=lambda day: serial(day, date(1904, 1, 1)) + 0.5), date_1904=True
    ),
    "xlsx with sentinels": as_xlsx(table(PEOPLE, spell=lambda day: day, no_date=2_958_465)),
    "xls of serial numbers": as_xls(table(PEOPLE, spell=serial)),
    "resaved by Excel": resaved_by_excel(),
    "codes as decimals": as_csv([HEADER, *([*r[:12], r[12] + ".0", *r[13:]] for r in ROWS)]),
    "xlsx of text": as_xlsx(CLEAN),
    "xlsx of dates and numbers": as_xlsx(
        [HEADER, *([*row[:12], int(row[12]), *row[13:]] for row in REAL_DATES[1:])]
    ),
    "xlsx with criteria first": as_xlsx(
        [["Fields"], *([name] for name in HEADER)], [*TITLES, *REAL_DATES, [], FOOTER], []
    ),
    "xls": as_xls(
        [HEADER, *([*r[:12], int(r[12]), r[13], r[14] == "Yes", r[15]] for r in REAL_DATES[1:])]
    ),
}


@pytest.mark.parametrize("kind", SAVED)
def test_each_way_of_saving_gives_the_same_rows(kind):
    export = read(SAVED[kind])
    assert objections(export) == ""
    assert loaded(export) == PEOPLE


@pytest.mark.parametrize(
    "kind", ["clean", "line breaks in a cell", "utf-16, tabs", "totals for each person"]
)
def test_rows_are_whole_across_the_pieces_of_a_large_file(kind, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 700)
    export = read(SAVED[kind])
    assert objections(export) == ""
    assert loaded(export) == PEOPLE


def test_rows_have_the_snapshots_columns_and_no_null_text():
    rows = read(b"Position ID,Work Email\n007,a.b@c.example\n1E2,\nNA,none\n").rows
    kinds = {"text": pl.String, "date": pl.Date, "boolean": pl.Boolean}
    assert rows.schema == pl.Schema({c.name: kinds[c.kind] for c in SCHEMA.snapshot.columns})
    assert rows.select("PositionID", "WorkEmailUserName", "WorkEmailDomain").rows() == [
        ("007", "a.b", "c.example"),
        ("1E2", "", ""),
        ("NA", "", ""),
    ]
    assert set(rows.drop("PositionID").row(1)) == {"", None, False}
    assert rows.null_count().sum_horizontal().item() == 3 * 3


def test_the_summary_names_columns_and_repeats():
    export = read(b"Tax ID (SSN),POSITION ID,Location,,Pay\n1,P1,N - North,,2\n3,P1,N - North,,4\n")
    assert export.columns == ("Position ID", "Location Code", "Location Description")
    assert export.ignored == ("Tax ID (SSN)", "Pay")
    assert {"Hire Date", "Home Department Code"} <= set(export.missing)
    assert "Home Department Description" not in export.missing
    assert export.repeats == 1


def test_an_alias_takes_a_column_whole():
    aliases = {"position id": "Post", "Job Title Description": "Job Title"}
    rows = read(b"Post,Job Title\nB1,Head - Audit\n", aliases=aliases).rows
    assert rows.select("PositionID", "JobTitleDescription").row(0) == ("B1", "Head - Audit")


def test_plain_titles_are_not_split():
    rows = read(b"Position ID,JOB TITLE\nP1,VP - Sales\nP2,Cook\n").rows
    assert rows["JobTitleDescription"].to_list() == ["VP - Sales", "Cook"]


def test_statuses_get_their_plain_names():
    written = ["A - Active", "A", "ACTIVE", "Leave of Absence", "l", "R - Retired", "A - Away", ""]
    rows = read_people([person(n, PositionStatus=each) for n, each in enumerate(written)]).rows
    expected = ["Active", "Active", "Active", "Leave", "Leave", "Retired", "A - Away", ""]
    assert rows["PositionStatus"].to_list() == expected


def test_null_is_blank_in_any_column_but_a_name():
    data = b"Position ID,Associate ID,Last Name,Reports To Name,Location,Job Title\n"
    rows = read(data + b"P1,NULL,Null,NULL,null,Nullifier\n").rows
    names = ("AssociateID", "LastName", "ManagerName", "LocationCode", "JobTitleDescription")
    assert rows.select(names).row(0) == ("", "Null", "NULL", "", "Nullifier")


@pytest.mark.parametrize(
    ("others", "hired"),
    [(["31/12/9999"], date(2020, 4, 3)), (["12/31/9999", "25/12/2021"], date(2020, 4, 3))],
)
def test_a_sentinel_tells_the_order_only_where_no_date_does(others, hired):
    rows = [[f"P{n}", "03/04/2020", each] for n, each in enumerate(others)]
    export = read(as_csv([["Position ID", "Hire Date", "Termination Date"], *rows]))
    assert (objections(export), *export.rows.select("HireDate", "TerminationDate").row(0)) == (
        "",
        hired,
        None,
    )


def test_two_digit_years_turn_on_the_snapshot():
    rows = read(b"Position ID,Hire Date\nP1,3/4/68\nP2,3/4/26\nP3,3/4/00\n").rows
    assert rows["HireDate"].to_list() == [date(1968, 3, 4), date(2026, 3, 4), date(2000, 3, 4)]


def test_dates_are_month_first_unless_set_or_proven():
    data = b"Position ID,Hire Date,Termination Date\nP1,03/04/2020,\n"
    assert read(data).rows["HireDate"][0] == date(2020, 3, 4)
    assert read(data, date_order="day-first").rows["HireDate"][0] == date(2020, 4, 3)
    proven = read(data + b"P2,,25/12/2021\n")
    assert (proven.date_order, proven.rows["HireDate"][0]) == ("day-first", date(2020, 4, 3))


@pytest.mark.parametrize(
    ("hired", "codes"),
    [("03/04/2020", ["20", "310"]), ("3/4/20", ["20", "031"]), ("3/4/20", ["20", "A"])],
)
def test_zeros_are_restored_only_where_excel_took_them(hired, codes):
    people = [person(n, HireDate=hired, DepartmentCode=code) for n, code in enumerate(codes)]
    assert read_people(people).rows["DepartmentCode"].to_list() == codes


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("12/31/2024 11:00 PM", "1/1/2025 12:30 AM"),
        ("1/2/2025 9:05 AM", "1/2/2025 1:05 PM"),
        ("2025-01-02T10:00:00+02:00", "2025-01-02T09:00:00Z"),
        ("2025-01-02 10:00:00.1", "2025-01-02 10:00:00.2"),
        ("", "2025-01-02"),
        ("9", "10"),
    ],
)
def test_the_newest_row_of_a_position_wins(older, newer):
    people = [person(1) | {"Changed": newer}, person(1, HireDate="never") | {"Changed": older}]
    export = read_people(people, timestamp_column="changed")
    assert (loaded(export), export.repeats, objections(export)) == ([person(1)], 1, "")
    assert export.ignored == ()


def test_a_grid_needs_no_adp_header():
    grid = open_grid(b'id~note\n1~"a\nb"\n\n2~c,d\n3\n', lambda cells: int(any(cells)), "~")
    (block,) = grid.blocks([0, 1])
    assert (grid.header, grid.header_line) == (("id", "note"), 1)
    assert block.rows.drop("text").rows() == [(2, "1", "a\nb"), (5, "2", "c,d")]
    assert block.malformed_rows["line"].to_list() == [6]
