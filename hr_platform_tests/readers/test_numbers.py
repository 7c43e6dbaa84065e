"""Numbers as people write them, in a feed's columns."""

import io
from decimal import Decimal

import polars as pl
import pytest

from hr_platform.config import Feed
from hr_platform.readers.feed_file import FeedOptions, read_feed_file
from hr_platform.readers.feed_numbers import Digits
from hr_platform_tests.adp.invented import as_xlsx
from hr_platform_tests.readers.test_feed_file import parquet, read, table


def column(cells, kind="float", separator=";", **options):
    """A file with the `cells`, which are parted by |, in its column N."""
    text = io.StringIO()
    pl.DataFrame({"Id": "x", "N": cells.split("|")}).write_csv(text, separator=separator)
    feed = Feed(folder="f", mode="append", types={"N": kind})
    return read_feed_file(text.getvalue().encode(), "a.csv", FeedOptions(feed, **options))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("$1,200.00", [1200]),
        ("$71,234.50|1,200|1.200", [71234.5, 1200, 1.2]),
        ("71.234,50|1,200|1.200|7", [71234.5, 1.2, 1200, 7]),
        ("(500)|($1,200.50)|$(3)|-$4|$-5|6-|\u22127|+8", [-500, -1200.5, -3, -4, -5, -6, -7, 8]),
        ("1 200|1\u00a0200\u00a0300|1\u202f200,5 €|1'200", [1200, 1200300, 1200.5, 1200]),
        ("1,200,300|12,34,567|1,200", [1200300, 1234567, 1200]),
        ("$1,200", [1200]),
        ("0.125|1.200|1234.500", [0.125, 1.2, 1234.5]),
        ("1234.5|.5|5.|1e3|-2.5E-2|007|", [1234.5, 0.5, 5, 1000, -0.025, 7, None]),
        ("USD 5.50|6 USD", [5.5, 6]),
    ],
)
def test_each_spelling_gives_its_number(cells, expected):
    assert table(column(cells))["N"] == expected


@pytest.mark.parametrize(
    ("cells", "kind", "separator", "reason"),
    [
        ("1,200", "float", ",", "thousands or decimals"),
        ("1.200|850", "float", ",", "thousands or decimals"),
        ("1.125", "float", ";", "thousands or decimals"),
        ("1.000", "integer", ";", "thousands or decimals"),
        ("1,5|2.5|3.5", "float", ";", "line 2, N: written with another decimal mark"),
        ("1,5|2.5", "float", ";", "another decimal mark"),
        ("$5|€5", "float", ";", "line 3, N: in another currency"),
        ("1,200.50", "integer", ";", "not a whole number"),
        ("9" * 19, "integer", ";", "too large"),
        *(
            (each, "float", ";", "not a number")
            for each in ("12 34", "1,2,3", "5%", "-", "$", "(-5)", "inf", "1e999", "1.2.2025")
        ),
    ],
)
def test_a_number_that_could_be_misread_is_a_fault(cells, kind, separator, reason):
    assert reason in column(cells, kind, separator).reason


def test_an_integer_column_takes_whole_numbers_in_any_spelling():
    cells = "$1,200.00|(500)|1 200|2.0|-0|9007199254740993"
    assert table(column(cells, "integer"))["N"] == [1200, -500, 1200, 2, 0, 9007199254740993]


def test_other_columns_and_earlier_files_show_the_mark_unless_they_disagree():
    types = {"A": "float", "N": "float"}
    assert table(read("A;N\n1,5;1.200\n", types=types))["N"] == [1200]
    assert table(column("1.200", decimal_marks={"n": ","}))["N"] == [1200]
    options = FeedOptions(Feed(folder="f", mode="append", types=types), decimal_marks={"n": "."})
    assert "thousands or" in read_feed_file(b"A;N\n1,5;1.200\n", "a.csv", options).reason


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("Id,N\nx,1.125\n", 1.125),
        ('{"N": 1.125}', 1.125),
        (as_xlsx([["Id", "N"], ["x", 1.125]]), 1.125),
        (parquet(pl.DataFrame({"N": [Decimal("1.200")]})), 1.2),
    ],
    ids=range(4),
)
def test_three_decimals_that_a_program_wrote_need_no_proof(data, expected):
    assert table(read(data, types={"N": "float"}))["N"] == [expected]


def test_a_workbook_s_own_number_is_not_read_by_the_mark_of_its_texts():
    data = as_xlsx([["Id", "N"], ["x", "71.234,50"], ["y", 1.125]])
    assert "line 3, N: written with another" in read(data, types={"N": "float"}).reason


def test_a_decimal_column_gets_exact_digits_and_never_rounds():
    file = column("12.50|0.100|12.505|1000", digits={"n": Digits(999, 2)})

    assert file.values[1].to_list() == ["12.5", "0.1", None, None]
    assert file.reason == (
        "line 4, N: has more decimals than the column's 2; "
        "line 5, N: too large for a column of up to 999"
    )
