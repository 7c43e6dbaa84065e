import gzip
import json

import pytest

from hr_platform.config import Feed
from hr_platform.privacy.feed_files import without_people
from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.adp.invented import as_csv, as_xlsx, as_zip, without_results
from hr_platform_tests.leaks import holds
from hr_platform_tests.privacy.planted import A7
from hr_platform_tests.readers.test_feed_file import read, table


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.csv", "Who,N\na7,1\nA70,2\n", "Who,N\nA70,2\n"),
        ("a.csv", 'Who,N\nA7,"two\nlines",extra\nA1,2\n', "Who,N\nA1,2\n"),
        ("a.csv", "Who,N\nA7,1\nA1,2\nCount Of Employees In Report:2\n", "Who,N\nA1,2\n"),
        (
            "a.csv",
            'Who,N\nA1,2\n"Totals For Quillfeather, Ysolde:",9\n',
            "Who,N\nA1,2\nTotals For nobody:,\n",
        ),
        ("a.jsonl", '{"Who": "A7"}\n{"Who": "A7\n{"Who": "A70\n', '{"Who": "A70\n'),
    ],
    ids=range(5),
)
def test_their_rows_go_and_no_others(name, before, after):
    feed = Feed(folder="f", mode="append", person_column="Who")
    assert without_people(before.encode(), name, feed, [A7]).decode() == after


HEADER, THEIRS, OTHER = ["Who", "Unit", "Pay"], ["A7", "Sales", "87654"], ["A1", "Sales", "2"]
RECORDS = json.dumps([dict(zip(HEADER, row, strict=True)) for row in (THEIRS, OTHER)])
FILES = {
    "a.csv.gz": gzip.compress(as_csv([HEADER, THEIRS, OTHER])),
    "a.json.gz": gzip.compress(RECORDS.encode()),
    "json.zip": as_zip({"a.json": RECORDS}),
    "workbook.zip": as_zip({"a.xlsx": as_xlsx([HEADER, THEIRS, OTHER])}),
    "formulas.csv": b'Who,Unit,Pay\n="A7",Sales,87654\n="A1",Sales,2\n',
    "merged unit.xlsx": as_xlsx([HEADER, THEIRS, OTHER], merged=[(1, 1, 2, 1)]),
    "merged person.xlsx": as_xlsx([HEADER, THEIRS, THEIRS, OTHER], merged=[(1, 0, 2, 0)]),
    "two sheets.xlsx": as_xlsx([HEADER, THEIRS, OTHER], [HEADER[::-1], THEIRS[::-1]]),
    "subtotals.csv": as_csv([HEADER, ["Sales"], THEIRS, ["A7 Total", "", "87654"], OTHER]),
}


@pytest.mark.parametrize("name", FILES)
def test_any_file_that_loads_loses_their_rows_and_keeps_the_others(name):
    feed = Feed(folder="f", mode="append", person_column="Who", sheet="Sheet1")
    assert holds(FILES[name], "87654")

    new = without_people(FILES[name], name, feed, [A7])

    assert not holds(new, "87654")
    assert new[:2] == FILES[name][:2]
    assert table(read(new, name, sheet="Sheet1")) == {
        "Who": ["A1"],
        "Unit": ["Sales"],
        "Pay": ["2"],
    }
    assert without_people(new, name, feed, [A7]) is new


def test_a_file_whose_ids_were_never_calculated_is_not_called_clear():
    feed = Feed(folder="f", mode="append", person_column="Who")
    with pytest.raises(UnreadableFile, match="never calculated"):
        without_people(without_results([HEADER, ['="A7"', *THEIRS[1:]]]), "a.xlsx", feed, [A7])


def test_a_number_matches_without_its_zeros():
    feed = Feed(folder="f", mode="append", person_column="Who")
    erased = A7.model_copy(update={"associate_id": "007"})
    assert without_people(b"Who,N\n7,1\n70,2\n", "a.csv", feed, [erased]) == b"Who,N\n70,2\n"
