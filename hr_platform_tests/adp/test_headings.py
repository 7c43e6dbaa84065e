"""A row is a position or it is not loaded, and no position is dropped without a word."""

import pytest

from hr_platform.adp.headings import UNCLEAR
from hr_platform.readers import delimited
from hr_platform_tests.adp.invented import (
    as_csv,
    as_xlsx,
    loaded,
    objections,
    person,
    read,
    read_people,
    table,
    without_results,
    workforce,
)

PEOPLE = workforce(6)
HEADER, *ROWS = table(PEOPLE)
IDS = [row["Position ID"] for row in PEOPLE]
LABELS = [
    ["Home Department: 000100 - Sales"],
    ["Department:", "Sales"],
    ["Sales"],
    ["SALES"],
    ["Sales Count", "3"],
    ["3", "Sales Count"],
    ["Sales Total", "", "1,234.50"],
    ["Dept 100"],
    ["000100 - Sales"],
    ["001010", "Kitchen - line 0"],
    ["Status:", "Active"],
    ["(6 rows affected)"],
    ["This report is confidential, and for use in HR only."],
    ["-----", "-----", "-----", "-----", "-----"],
]


def grouped(labels, rows=ROWS, header=HEADER):
    """The `labels` above, between and below two groups of rows."""
    return [header, *labels, *rows[:3], *labels, *rows[3:], *labels]


def padded(label, column=0, width=16):
    return [*[""] * column, *label, *[""] * width][:width]


@pytest.mark.parametrize("label", LABELS, ids=" | ".join)
def test_a_label_is_skipped_in_any_column(label):
    columns = [0, 1, 2, 3, 6, 7, 11, 13]
    export = read(as_csv(grouped([padded(label, column) for column in columns])))
    assert (objections(export), loaded(export), export.skipped) == ("", PEOPLE, 3 * len(columns))


@pytest.mark.parametrize("first", ["Position ID", "Last Name", "Hire Date"])
@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_labels_are_skipped_without_their_empty_cells_whichever_column_is_first(first, save):
    at = HEADER.index(first)
    header, *rows = ([*row[at:], *row[:at]] for row in (HEADER, *ROWS))
    export = read(save(grouped(LABELS, rows, header)))
    assert (objections(export), loaded(export)) == ("", PEOPLE)


def test_labels_are_skipped_in_a_file_without_dates_or_status(monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_CHARACTERS", 40)
    labels = [padded(each, width=2) for each in LABELS[:9] if each[0] != "3"]
    rows = [[each, "Cook"] for each in IDS]
    export = read(as_csv(grouped(labels, rows, ["Position ID", "Job Title"])))
    assert (objections(export), export.rows["PositionID"].to_list()) == ("", IDS)


@pytest.mark.parametrize(
    "ids", [IDS, ["007", "1E2", "NA", "B-12"], ["CEO", "CFO"], ["Post 1", "Post 2"], ["1", "2"]]
)
def test_a_list_of_nothing_but_ids_loads(ids):
    export = read(as_csv([["Position ID"], *([each] for each in ids), ["Sales Total"]]))
    assert (objections(export), export.rows["PositionID"].to_list()) == ("", ids)


def test_a_count_is_not_taken_for_an_id_that_is_a_number():
    people = [person(n, PositionID=str(n + 3)) for n in range(1, 7)]
    header, *rows = table(people)
    export = read(as_csv(grouped([padded(["Sales Count", "3"])], rows, header)))
    assert (objections(export), loaded(export)) == ("", people)


def test_a_subtotal_may_be_a_formula_without_a_result():
    export = read(without_results(grouped([["Sales Count", "=SUBTOTAL(3,B2:B4)"]])))
    assert (objections(export), loaded(export)) == ("", PEOPLE)


def test_a_footer_needs_no_line_end_but_a_cut_row_is_no_footer():
    data = as_csv([HEADER, *ROWS])
    assert objections(read(data + b"Prepared for the board by the HR team.")) == ""
    assert objections(read(data + b"G")) == "it ends in the middle of a row, on line 8"


@pytest.mark.parametrize(
    "cells",
    [
        {"Position ID": "MXA000099"},
        {"Position ID": "K1A000099N"},
        {"Position ID": "CEO", "Position Status": "Active", "Last Name": "Count"},
        {"Position ID": "Temp 1", "Hire Date": "01/02/2020", "Job Title Description": "Total"},
        {"Position ID": "Vacant", "Associate ID": "G00000099"},
    ],
    ids=lambda cells: cells["Position ID"],
)
def test_a_sparse_or_unusual_position_loads(cells):
    row = [cells.get(name, "") for name in HEADER]
    export = read(as_csv([HEADER, *ROWS[:3], row, *ROWS[3:]]))
    assert (objections(export), export.rows["PositionID"][3]) == ("", cells["Position ID"])


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"Position ID": "X-77"}, f": {UNCLEAR}"),
        ({"Position ID": "000900"}, f": {UNCLEAR}"),
        ({"Position ID": "MXA 000099"}, f": {UNCLEAR}"),
        ({"Position ID": "Chief", "Last Name": "Oak"}, f": {UNCLEAR}"),
        ({"Position ID": "CEO", "Job Title Description": "Chief"}, f": {UNCLEAR}"),
        ({"Last Name": "Oak"}, ", Position ID: blank"),
        ({"Associate ID": "G00000099"}, ", Position ID: blank"),
        ({"File Number": "000099"}, ", Position ID: blank"),
        (
            {"Position ID": "NULL", "Position Status": "A", "Hire Date": "1/2/2020"},
            ", Position ID: blank",
        ),
    ],
    ids=range(9),
)
def test_a_row_in_doubt_is_named_and_a_release_leaves_it_out(cells, reason):
    export = read_people([*PEOPLE[:3], dict.fromkeys(HEADER, "") | cells, *PEOPLE[3:]])
    assert (objections(export), loaded(export)) == (f"line 5{reason}", PEOPLE)


def test_a_short_row_with_an_id_is_no_heading():
    export = read(as_csv([HEADER, *ROWS, ["MXA000099"]]))
    assert objections(export) == "line 8: the number of cells is 1, not 16"


def test_a_heading_in_one_of_two_equal_columns_is_no_difference():
    header, *rows = ([*row, row[1]] for row in (HEADER, *ROWS))
    assert loaded(read(as_csv(grouped([padded(["Sales"], 1, 17)], rows, header)))) == PEOPLE
