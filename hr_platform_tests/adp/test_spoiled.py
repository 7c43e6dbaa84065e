"""Whatever happens to an export, it is read right or held, and never crashes the reader."""

import csv

from hypothesis import given, settings
from hypothesis import strategies as st

from hr_platform.readers.faults import error_file
from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.adp.invented import (
    SSN,
    as_csv,
    as_xls,
    as_xlsx,
    loaded,
    objections,
    person,
    read,
    table,
    workforce,
)

seeded = settings(max_examples=80, derandomize=True, deadline=None, database=None)

PEOPLE = workforce(8)
ROWS = [[*row[:4], SSN if n else "Tax ID (SSN)", *row[4:]] for n, row in enumerate(table(PEOPLE))]
FOOTER = ["Report Totals:", "Count Of Employees In Report:8"]
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.sampled_from(["\r\n", "\n"]),
    }
)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
# Drawn from a random source, places spread over the whole file instead of crowding at its start.
places = st.randoms(use_true_random=True)


def attempt(data):
    try:
        return read(data)
    except UnreadableFile as error:
        assert SSN not in str(error)
        return None


def is_held(export):
    return export is None or bool(objections(export))


@seeded
@given(
    dialects, encodings, st.lists(st.text("ab ,;|\t\"\n'é€\\", max_size=8), min_size=1, max_size=5)
)
def test_any_text_in_a_cell_is_read_back(dialect, encoding, names):
    people = [person(number, LastName=name) for number, name in enumerate(names)]
    export = read(as_csv(table(people), encoding, **dialect))
    assert objections(export) == ""
    assert loaded(export) == [row | {"Last Name": row["Last Name"].strip()} for row in people]


@seeded
@given(dialects, encodings, places)
def test_a_cut_file_is_held_or_has_only_true_rows(dialect, encoding, place):
    data = as_csv([[*row, "x"] for row in ROWS], encoding, **dialect)
    if export := attempt(data[: place.randrange(len(data))]):
        assert loaded(export) == PEOPLE[: export.rows.height]


@seeded
@given(dialects, places, st.sampled_from(["separator", "line end", "lost separator", "lost line"]))
def test_a_broken_row_is_held_and_leaks_nothing(dialect, place, damage):
    lines = as_csv([*ROWS, FOOTER], **dialect).decode().splitlines(keepends=True)
    number = place.randrange(1, len(ROWS))
    line, separator = lines[number], dialect["delimiter"]
    at = place.choice([i for i, each in enumerate(line) if each == separator][1:12])
    lines[number] = {
        "separator": line[:at] + separator + line[at:],
        "line end": line[:at] + "\n" + line[at:],
        "lost separator": line[:at] + line[at + 1 :],
        "lost line": "",
    }[damage]
    export = read("".join(lines).encode())
    assert is_held(export)
    assert loaded(export) == PEOPLE[: number - 1] + PEOPLE[number:]
    assert SSN not in export.faults.write_csv()


@seeded
@given(dialects, encodings, places, st.binary(max_size=3) | st.sampled_from([b'"', b"\r", b"\n"]))
def test_stray_bytes_spoil_no_more_than_their_row(dialect, encoding, place, stray):
    data = as_csv([*ROWS, FOOTER], encoding, **dialect)
    at = place.randrange(len(as_csv(ROWS[:1], encoding, **dialect)), len(data))
    if export := attempt(data[:at] + stray + data[at:]):
        assert SSN not in export.rows.write_csv() + export.faults.write_csv()
        assert is_held(export) or sum(row in PEOPLE for row in loaded(export)) >= len(PEOPLE) - 1


@seeded
@given(st.sampled_from([as_csv(ROWS), as_xlsx(ROWS), as_xls(ROWS)]), places)
def test_scrambled_bytes_never_crash_the_reader(original, place):
    data = bytearray(original)
    for _ in range(place.randrange(1, 6)):
        at = place.randrange(len(data))
        data[at : at + place.randrange(3)] = place.randbytes(place.randrange(3))
    if export := attempt(bytes(data)):
        assert export.rows["PositionID"].is_unique().all()
        assert error_file(export.faults).count(b"\r\n") > export.faults.height
        assert read(bytes(data), date_order=export.date_order).rows.equals(export.rows)
