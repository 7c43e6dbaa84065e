import csv
import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from hr_platform.errors import PlatformError
from hr_platform.lists.spreadsheets import as_csv, as_workbook

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", '=HYPERLINK("http://localhost","x")']
PLAIN = ["007", "1E5", "Zoë <b> & 'co'", "<r>x</r>", "a,b\nc", "a=b", "]]>"]


def sheet_of(rows):
    return openpyxl.load_workbook(io.BytesIO(as_workbook(rows, "Roster")))["Roster"]


def test_csv_disarms_formulas_and_changes_nothing_else():
    rows = pl.DataFrame({"name": FORMULAS + PLAIN}).with_columns(change=-1)
    _, *found = csv.reader(io.StringIO(as_csv(rows).decode("utf-8-sig")))
    assert found == [[each, "-1"] for each in [*(f"'{each}" for each in FORMULAS), *PLAIN]]


def test_excel_keeps_all_text_as_text():
    _, *cells = sheet_of(pl.DataFrame({"name": FORMULAS + PLAIN}))["A"]
    assert [(each.value, each.data_type, each.number_format) for each in cells] == [
        (each, "s", "@") for each in FORMULAS + PLAIN
    ]


def test_excel_has_dates_numbers_and_blanks_in_their_own_columns():
    rows = pl.DataFrame(
        {
            "day": [date(2025, 3, 31), None],
            "fte": [None, Decimal("0.5")],
            "union": [True, None],
            "text": [None, "a\x00b"],
            "change": [-1, 1],
        }
    )
    assert list(sheet_of(rows).values) == [
        tuple(rows.columns),
        (datetime(2025, 3, 31), None, True, None, -1),
        (None, 0.5, None, "a b", 1),
    ]
    assert list(sheet_of(rows.clear()).values) == [tuple(rows.columns)]


def test_excel_does_not_decode_text_that_looks_like_its_escapes():
    rows = pl.DataFrame({"code": ["_x0041_"]})
    assert pl.read_excel(as_workbook(rows, "Roster")).equals(rows)


def test_more_rows_than_excel_holds_are_refused():
    with pytest.raises(PlatformError, match=r"\.csv"):
        as_workbook(pl.select(pl.int_range(2**20)), "Roster")
