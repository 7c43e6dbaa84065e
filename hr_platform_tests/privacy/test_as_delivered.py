"""However an export came, an erasure takes their details out and changes no other value."""

import gzip
from datetime import date

import pytest

from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.adp.invented import (
    as_csv,
    as_xls,
    as_xlsx,
    as_zip,
    objections,
    read,
    serial,
    without_results,
)
from hr_platform_tests.leaks import holds
from hr_platform_tests.privacy.planted import A7, DETAILS, LEFT, staff
from hr_platform_tests.privacy.test_exports import blanked, opened

PERSONAL = r"^(.*Name|.*Email.*|.*Mobile)$"


def table(own=None, others=None):
    rows = staff(LEFT | (own or {}), others)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def in_1904():
    day = serial(date(2025, 2, 14), date(1904, 1, 1))
    return as_xlsx(table({"Termination Date": day}), date_1904=True)


def with_labels(*labels):
    header, *rows = table()
    before = [""] * header.index("Position ID")
    return as_csv(
        [header, *([*before, *each, *[""] * 30][: len(header)] for each in labels), *rows]
    )


HEADER = table()[0]
UNIT = HEADER.index("Home Department Code")
MANAGER = HEADER.index("Reports To Name")
FILES = {
    "gzip": gzip.compress(as_csv(table())),
    "zip": as_zip({"a.csv": as_csv(table())}),
    "zip of an xls": as_zip({"a.xls": as_xls(table())}),
    "formulas": "\n".join(",".join(map('="{}"'.format, row)) for row in table()).encode(),
    "quoted formulas": as_csv([map('="{}"'.format, row) for row in table()]),
    "merged": as_xlsx(table(), merged=[(7, UNIT, 9, UNIT), (8, MANAGER, 9, MANAGER)]),
    "merged xls": as_xls(table(), merged=[(7, UNIT, 9, UNIT)]),
    "second sheet": as_xlsx(
        table(), [row[1:][::-1] for row in table({"Position ID": "AAA000007"})]
    ),
    "serial dates": as_xlsx(table({"Termination Date": serial(date(2025, 2, 14))})),
    "serial dates from 1904": in_1904(),
    "sentinel": as_csv(table({"Rehire Date": "12/31/9999", "Termination Date": ""})),
    "null": as_csv(table({"Associate ID": "NULL"})),
    "placeholder": as_csv(table({"Associate ID": "TBD"}, {2: {"Associate ID": "TBD"}})),
    "shared ID": as_csv(table(others={2: {"Associate ID": "A7"}})),
    "another's ID": as_xlsx(table({"Associate ID": "A2"})),
    "two positions": as_csv(
        table(others={2: LEFT | {"Associate ID": "A7", "Legal First Name": "Ysolde"}})
    ),
    "labels": with_labels(
        ["Quillfeather, Ysolde", "3"], ["Reports To: Ysolde Quillfeather"], ["A7 Total", "87654.32"]
    ),
    "no dates": b"Associate ID,Position ID,Last Name\nA1,P1,O\nA2,P2,E\nA7,Chief,Quillfeather\n",
}


def details_in(data):
    return [detail for detail in DETAILS if holds(data, detail)]


@pytest.mark.parametrize("kind", FILES)
def test_their_details_go_and_the_file_reads_as_before(kind):
    old = FILES[kind]
    assert details_in(old)

    new = blanked(old, "accepted", sheet="Sheet1")

    before, after = read(old, sheet="Sheet1"), read(new, sheet="Sheet1")
    assert details_in(new) == []
    assert objections(before) == objections(after) == ""
    assert before.rows.drop(PERSONAL).equals(after.rows.drop(PERSONAL))
    assert before.rows["LastName"][0] == after.rows["LastName"][0] != ""
    assert blanked(new, "accepted", sheet="Sheet1") is new


@pytest.mark.parametrize("kind", ["gzip", "zip"])
def test_a_packed_file_stays_packed(kind):
    assert blanked(FILES[kind])[:2] == FILES[kind][:2]


def test_a_workbook_that_is_held_for_its_sheets_is_cleared_and_either_can_still_be_chosen():
    new = blanked(as_xlsx(table(), table()))
    assert details_in(new) == []
    assert read(new, sheet="Sheet2").rows["TerminationDate"][6] == date(2025, 2, 14)


def test_a_workbook_that_is_held_for_its_formulas_stays_held():
    rows = table(
        {"Associate ID": '="A7"', "Last Name": '="Quillfeather"'}, {1: {"Hire Date": "=Z1"}}
    )
    new = blanked(without_results(rows))
    assert details_in(new) == []
    assert "line 2, Hire Date: a formula that was never calculated" in objections(read(new))


def test_a_file_in_which_they_cannot_be_found_is_not_called_clear():
    with pytest.raises(UnreadableFile, match="never calculated"):
        blanked(without_results(table({"Associate ID": "=Z1", "Position ID": "=Z2"})))
    with pytest.raises(UnreadableFile, match="give a Position ID"):
        opened(FILES["shared ID"]).blanked([A7.model_copy(update={"positions": frozenset()})])


def test_a_row_with_an_unusual_id_does_not_become_a_heading():
    erased = A7.model_copy(update={"associate_id": "CEO", "positions": frozenset(["CEO"])})
    data = b"Position ID,Last Name\nP1,Oak\nP2,Elm\nCEO,Quillfeather\n"
    new = opened(data, "accepted").blanked([erased])
    assert (details_in(new), read(new).rows["PositionID"].to_list()) == ([], ["P1", "P2", "CEO"])
