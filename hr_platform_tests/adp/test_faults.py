"""Files that must be held: the reason names the place, and a release gets what can be loaded."""

import csv
import io
from datetime import date

import pytest
import xlsxwriter

from hr_platform.adp.headers import check_aliases
from hr_platform.errors import UsageError
from hr_platform.readers import delimited
from hr_platform.readers.faults import error_file
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.tables import Capacity, Width
from hr_platform_tests.adp.invented import (
    SSN,
    as_csv,
    as_xls,
    as_xlsx,
    loaded,
    objections,
    person,
    read,
    read_people,
    table,
    workforce,
)
from hr_platform_tests.roster import SCHEMA

PEOPLE = workforce(8)
HEADER, *ROWS = CLEAN = table(PEOPLE)


def error_rows(faults, reasons=()):
    return list(csv.DictReader(io.StringIO(error_file(faults, reasons).decode("utf-8-sig"))))


@pytest.mark.parametrize(
    "written", ["02/30/2025", "soon", "3/4", "01/02/203", "01/02/0001", "01/02/2020 25:00"]
)
def test_an_impossible_date_is_named_and_left_blank(written):
    export = read_people([person(1), person(2, TerminationDate=written)])
    assert objections(export) == "line 3, Termination Date: not a date"
    assert loaded(export) == [person(1), person(2)]
    assert export.faults["Termination Date"].to_list() == [written]


def test_a_day_first_date_among_month_first_ones_is_held():
    dates = ["03/24/2024", "3/4/2024", "2024-03-04", "13/04/2024"]
    export = read_people([person(n, HireDate=each) for n, each in enumerate(dates)])
    assert objections(export).startswith("line 5, Hire Date: not a date when read month first")
    assert export.rows["HireDate"].to_list() == [date(2024, 3, 24), *[date(2024, 3, 4)] * 2, None]


@pytest.mark.parametrize("piece", [600, 2**20])
@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_lines_are_numbered_as_the_user_sees_them(save, piece, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", piece)
    people = [person(1, LastName="Two\nLines"), *PEOPLE[1:], person(9, HireDate="x")]
    header, *rows = table(people)
    export = read(save([[], ["Roster"], header, [], *rows]))
    assert export.faults["line"].to_list() == [14 if save is as_csv else 13]


def test_a_row_without_position_id_is_left_out():
    export = read_people([person(1), person(2, PositionID="", JobTitleDescription="Total")])
    assert (objections(export), loaded(export)) == ("line 3, Position ID: blank", [person(1)])


def test_the_last_of_two_different_rows_is_kept():
    export = read_people([person(1), person(2), person(1, LastName="Other")])
    assert objections(export).startswith("line 2, Position ID: the same as on line 4, but")
    assert loaded(export) == [person(2), person(1, LastName="Other")]


@pytest.mark.parametrize("other", ["2025-01-02", "yesterday"])
def test_a_timestamp_that_settles_nothing_leaves_the_fault(other):
    people = [person(1) | {"At": "2025-01-02"}, person(1, LastName="Other") | {"At": other}]
    assert read_people(people, timestamp_column="At").faults["line"].to_list() == [2, 3]


def test_values_must_fit_their_columns():
    capacity = Capacity(
        widths={"LastName": Width(size=50, unit="bytes")}, integer_codes={"CostCenterCode": 32767}
    )
    fitting = person(1, FirstName="é" * 255, LastName="é" * 25, CostCenterCode="032767")
    unfit = [
        {"FirstName": "e" * 256},
        {"LastName": "é" * 50},
        {"CostCenterCode": "7A"},
        {"CostCenterCode": "32768"},
        {"CostCenterCode": "9" * 50},
        {"FirstName": "I\0da"},
        {"AssociateID": "#N/A"},
    ]
    people = [fitting, *(person(n, **cell) for n, cell in enumerate(unfit, 2))]
    export = read_people(people, capacity=capacity)
    assert export.faults.select("column", "reason").rows() == [
        ("Legal First Name", "longer than 255 characters"),
        ("Last Name", "longer than 50 bytes"),
        ("Home Cost Number Code", "not a number, which its table needs"),
        *[("Home Cost Number Code", "larger than 32,767, the most that its table holds")] * 2,
        ("Legal First Name", "holds a NUL character"),
        ("Associate ID", "an error of Excel's, not an ID"),
    ]
    blanked = [person(n, **dict.fromkeys(cell, "")) for n, cell in enumerate(unfit, 2)]
    assert loaded(export) == [fitting, *blanked]
    assert objections(export).endswith("which its table needs; and 4 more")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("000003,MXA,", "000003,", "the number of cells is 16, not 17"),
        ("000003,MXA,", "000003,MXA,x,", "the number of cells is 18, not 17"),
        ("000003,MXA,", '000003,"MXA,', "a quote is opened and not closed"),
        ("000003,MXA,", "000003," + "\0" * 20 + ",", "damaged: a stretch of it is NUL characters"),
    ],
)
def test_a_misaligned_row_shows_none_of_its_cells(old, new, problem):
    rows = [[*row[:4], "SSN" if row is HEADER else SSN, *row[4:]] for row in CLEAN]
    export = read(as_csv(rows).replace(old.encode(), new.encode()))
    assert objections(export) == f"line 4: {problem}"
    assert loaded(export) == PEOPLE[:2] + PEOPLE[3:]
    assert SSN not in export.faults.write_csv()
    assert set(export.faults.drop("line", "reason", "fingerprint").row(0)) == {""}


@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_a_row_that_slid_past_the_header_is_not_loaded(save):
    rows = [["Position ID", "SSN", "Last Name", ""], ["P1", SSN, "Ash", ""], ["P2", "", SSN, "Oak"]]
    export = read(save(rows))
    assert objections(export) == "line 3: a value stands to the right of the last header"
    assert export.rows["LastName"].to_list() == ["Ash"]


def test_two_stray_quotes_do_not_swallow_the_rows_between():
    data = b'Position ID,Last Name,A,B,C\nP1,Ash,,,\nP2,"Oak,,,\nP3,Elm,,,\nP4,Yew",,,\n'
    assert objections(read(data)) == "line 3: a quote is opened and not closed"


@pytest.mark.parametrize(("quoting", "lost"), [(csv.QUOTE_MINIMAL, 45), (csv.QUOTE_ALL, 5)])
def test_a_file_cut_in_a_row_loses_that_row(quoting, lost):
    export = read(as_csv(CLEAN, quoting=quoting)[:-lost])
    assert objections(export) == "it ends in the middle of a row, on line 9"
    assert loaded(export) == PEOPLE[:-1]


def test_a_total_line_must_agree():
    export = read(as_csv([*CLEAN, ["Report Totals:", "Count Of Employees In Report:1,008"]]))
    assert objections(export) == "its total line counts 1,008 employees, but it has 8 rows"


def test_a_failed_formula_is_not_a_blank_date():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["Position ID", "Termination Date"])
        sheet.write_column("B3", ["P1", "P2"])
        sheet.write_formula("C3", "=NA()", None, "#N/A")
        sheet.write_number("C4", 2024)
    assert objections(read(file.getvalue())).startswith(
        "line 3, Termination Date: not a date; line 4, Termination Date: not a date"
    )


UNREADABLE = {
    "it is empty": b"",
    "no rows below its header": as_csv([HEADER]),
    "no rows that can be loaded: line 2, Position ID: blank": b"Position ID,Last Name\n,Peak\n",
    "no Position ID column": as_csv(ROWS),
    'two columns headed "Last Name"': as_csv([[*row, "Last Name"] for row in CLEAN]),
    "line 10 is a second header": as_csv([*CLEAN, *([r[1], r[0], *r[2:]] for r in CLEAN)]),
    "line 4 is a second header": as_csv([*(row[:-2] for row in CLEAN[:3]), *CLEAN]),
    "above its header, which is on line 4": as_xlsx([*ROWS[:3], HEADER, *ROWS[3:]]),
    "nor text in one encoding": as_csv(CLEAN[:1], "utf-8-sig") + as_csv(CLEAN[1:], "cp1252"),
    "not a workbook, nor text": as_csv(CLEAN, "utf-16")[:-3],
    "it is damaged": as_xlsx(CLEAN)[:-200],
    "damaged or has a password": as_xls(CLEAN)[:2000],
    "more than one sheet": as_xlsx(CLEAN[:4], [HEADER, *CLEAN[4:]]),
}


@pytest.mark.parametrize("reason", UNREADABLE)
def test_an_unreadable_file_says_why_and_quotes_nothing(reason):
    with pytest.raises(UnreadableFile, match=reason) as caught:
        read(UNREADABLE[reason])
    assert caught.value.__context__ is None
    assert not any(word in str(caught.value) for word in ("MXA", "G0000", "Peak"))


@pytest.mark.parametrize("name", ["Peña", "O’Neil", "Иванов", "田中"])
def test_a_file_of_mixed_encodings_is_held_for_its_garbled_cells(name):
    header, first, second = table([person(1, LastName=name), person(2, LastName="Søren")])
    mixed = as_csv([header, first]) + as_csv([second], "cp1252")

    export = read(mixed)

    assert "line 2, Last Name: garbled, since the file mixes UTF-8" in objections(export)
    assert export.rows["LastName"].to_list() == ["", "Søren"]


def test_a_fault_keeps_its_fingerprint_in_later_files():
    def fingerprints(others, bad_date="02/30/2025", rival="Other", title="Cook"):
        changes = [(30, {"HireDate": bad_date}), (31, {"PositionID": ""}), (32, {})]
        changes.append((32, {"LastName": rival}))
        faulty = [person(n, JobTitleDescription=title, **cells) for n, cells in changes]
        return read_people(others + faulty).faults["fingerprint"].to_list()

    first = fingerprints(PEOPLE)
    assert first[0] == "MXB000030\x1fHire Date\x1f02/30/2025"
    assert fingerprints(PEOPLE[:3], title="Head Cook") == first
    changed = fingerprints(PEOPLE, bad_date="02/31/2025", rival="Third")
    assert [old == new for old, new in zip(first, changed, strict=True)] == [
        False,
        True,
        True,
        False,
    ]


def test_the_error_file_is_safe_to_open_in_excel():
    row = person(1, HireDate="x", FirstName="=1+1", LastName="Peña", JobTitleDescription=SSN)
    faults = read_people([row]).faults
    whole_file, fault = error_rows(faults, ["it is late"])
    assert error_file(faults).startswith(b"\xef\xbb\xbfline,column,reason,File Number,")
    assert (whole_file["line"], whole_file["reason"]) == ("", "it is late")
    assert (fault["line"], fault["column"], fault["Hire Date"]) == ("2", "Hire Date", "x")
    assert (fault["Legal First Name"], fault["Last Name"]) == ("'=1+1", "Peña")
    assert fault["Job Title Description"] == "***-**-****"
    assert error_rows(None, ["it is empty"]) == [
        {"line": "", "column": "", "reason": "it is empty"}
    ]


def test_an_alias_for_an_unknown_header_names_the_nearest():
    with pytest.raises(UsageError, match='nearest is "Termination Date"'):
        check_aliases(SCHEMA, {"Terminaton Dates": "Exit On"})
