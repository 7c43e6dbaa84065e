"""A row with a cell deleted or inserted in a spreadsheet is held, and a release leaves it out."""

from datetime import date

import pytest

from hr_platform.readers.faults import error_file
from hr_platform_tests.adp.invented import SSN, as_csv, as_xlsx, objections, read


def staff(header, cells, others):
    """Position P3 has the `cells`, and four other positions have the `others`."""
    rows = [[f"P{n}", *(cells if n == 3 else others)] for n in range(1, 6)]
    return [["Position ID", *header], *rows]


@pytest.mark.parametrize("way", ["left", "right"])
@pytest.mark.parametrize(
    ("header", "value", "what"),
    [
        ("Annual Salary", "$71,234.50", "a salary"),
        ("Annual Salary", 71234, "a salary"),
        ("Birth Date", "09/23/1957", "a date"),
        ("Birth Date", date(1957, 9, 23), "a date"),
        ("Termination Date", "09/23/2024", "a date"),
        ("Gender", "Female", "a gender"),
        ("Race Description", "Two or more races", "a race"),
        ("Personal Email", "ida@invented.example", "an email address"),
        ("Tax ID (SSN)", SSN, "a Social Security number"),
    ],
)
def test_a_value_beside_its_column_shows_a_slide(header, value, what, way):
    whole = ["Cook", value, "Day", ""]
    slid = [value, "Day", "", ""] if way == "left" else ["Cook", "", value, "Day"]
    rows = staff(["Job Title", header, "Assigned Shift", "Notes"], slid, whole)
    data = as_csv(rows) if isinstance(value, str) else as_xlsx(rows)

    export = read(data, drops_slid_rows=True)

    assert f"line 4: its cells may have slid sideways, since {what} stands" in objections(export)
    assert export.rows["PositionID"].to_list() == ["P1", "P2", "P4", "P5"]
    if header not in ("Termination Date", "Personal Email"):
        assert str(value) not in error_file(export.faults).decode()
    assert read(data).rows.height == 5


@pytest.mark.parametrize(
    ("header", "cells", "others"),
    [
        (["Last Name", "Race Description"], ["White", ""], ["Oak", "Asian"]),
        (["Gender", "Last Name"], ["", "Male"], ["Female", "Oak"]),
        (["Job Class", "Annual Salary"], ["1099", ""], ["Staff", "48000"]),
        (["Location Code", "Annual Salary"], ["100200", ""], ["HQ", "48000"]),
        (["Job Class", "Annual Salary"], ["10020", "48000"], ["Staff", "48000"]),
        (["Job Class", "Annual Salary"], ["10020", "XXXX"], ["Staff", "XXXX"]),
        (["Rehire Date", "Home Cost Number Code"], ["", "10/20/30"], ["", "10/20/40"]),
        (["Rehire Date", "Job Title"], ["", "1/2/20 intake"], ["", "Cook"]),
        (["Associate ID", "Tax ID (SSN)"], [SSN, SSN], ["", SSN]),
        (["Work Email", "Work Phone"], ["", "ida@invented.example"], ["a@invented.example", "1"]),
    ],
)
def test_a_value_that_only_looks_like_its_neighbours_loads(header, cells, others):
    export = read(as_csv(staff(header, cells, others)), drops_slid_rows=True)
    assert (objections(export), export.rows.height) == ("", 5)
