import csv
from datetime import date, datetime
from itertools import pairwise

import pytest

from hr_platform.adp.comparison import Comparer
from hr_platform.adp.export import read_export
from hr_platform.adp.headers import ReadOptions
from hr_platform.config import Holds
from hr_platform.errors import UsageError
from hr_platform.sample.company import INVOLUNTARY_REASONS, VOLUNTARY_REASONS
from hr_platform.sample.exports import write_exports
from hr_platform_tests.roster import SCHEMA

EMPLOYED = ("Active", "Leave")


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["Position ID"]: row for row in csv.DictReader(file)}


def day(text):
    return datetime.strptime(text, "%m/%d/%Y").date()


def taken(path):
    return date.fromisoformat(path.name.split("_")[1])


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    paths = write_exports(tmp_path_factory.mktemp("sample"), people=400, snapshots=18, seed=1)
    return {taken(path): read(path) for path in paths}


@pytest.mark.parametrize(
    ("daily", "days"),
    [(False, ["20251031", "20251130", "20251231"]), (True, ["20251229", "20251230", "20251231"])],
)
def test_each_file_is_yielded_as_it_is_written_oldest_first(tmp_path, daily, days):
    names = [f"InventedEmployees_{day}_060000.csv" for day in days]
    paths = write_exports(tmp_path, people=20, snapshots=3, seed=0, daily=daily)

    assert [next(paths).name] == [path.name for path in tmp_path.iterdir()] == names[:1]
    assert [path.name for path in paths] == names[1:]


def test_the_seed_alone_decides_the_bytes(tmp_path):
    def contents(folder, seed):
        paths = write_exports(tmp_path / folder, people=300, snapshots=4, seed=seed)
        return [path.read_bytes() for path in paths]

    assert contents("first", -7) == contents("again", -7) != contents("other", 7)


@pytest.mark.parametrize("people", [1, 2, 37])
def test_the_first_file_has_as_many_rows_as_asked(tmp_path, people):
    first, _ = write_exports(tmp_path, people=people, snapshots=2, seed=3)

    assert len(read(first)) == people


@pytest.mark.parametrize(("people", "snapshots"), [(0, 1), (5_000_001, 1), (1, 0), (1, 1201)])
def test_impossible_counts_are_refused(tmp_path, people, snapshots):
    with pytest.raises(UsageError, match="must be from 1 to"):
        next(write_exports(tmp_path, people=people, snapshots=snapshots, seed=0))


@pytest.mark.parametrize(("people", "snapshots"), [(1, 3), (4, 12), (12, 27), (3000, 5)])
def test_no_export_would_be_held(tmp_path, people, snapshots):
    baseline = None
    for path in write_exports(tmp_path, people=people, snapshots=snapshots, seed=people):
        export = read_export(SCHEMA, path.read_bytes(), ReadOptions(), taken(path))

        comparer = Comparer(SCHEMA, export, taken(path), Holds())
        assert (export.faults.height, export.file_faults, export.ignored) == (0, (), ())
        assert comparer.with_earlier(baseline).reasons == ()
        baseline = comparer.file


def test_it_is_plainly_invented_and_ends_with_2025(history):
    rows = history[date(2025, 12, 31)].values()

    for row in rows:
        assert row["Work Contact: Work Email"].endswith(".example")
        assert row["Personal Contact: Personal Email"].endswith(".example")
        assert " 555-01" in row["Work Contact: Work Phone"]
        assert " 555-01" in row["Personal Contact: Personal Mobile"]
    dates = {day(text) for row in rows for name, text in row.items() if "Date" in name and text}
    assert max(dates) <= date(2025, 12, 31)
    codes = {row["Termination Reason Code"] for row in rows}
    assert codes == {"", "TRF", *VOLUNTARY_REASONS, *INVOLUNTARY_REASONS}


def test_everyone_reports_up_to_one_chief(history):
    for rows in history.values():
        for row in rows.values():
            for _ in range(6):
                row = rows.get(row["Reports To Position ID"], row)
            assert row["Job Title Description"] == "Chief Executive"


def events_between(previous, before, today, after):
    employed = {key: row for key, row in before.items() if row["Position Status"] in EMPLOYED}
    people = {row["Associate ID"]: key for key, row in employed.items()}
    if employed.keys() - after.keys():
        yield "vanished"
    for key, row in after.items():
        if key in before:
            yield from (name for name, value in row.items() if value != before[key][name])
        elif other := people.get(row["Associate ID"]):
            yield "second job" if after[other]["Position Status"] in EMPLOYED else "transfer"
        elif day(row["Hire Date"]) > today:
            yield "future hire"
        elif day(row["Hire Date"]) <= previous:
            yield "late hire"
        yield row["Position Status"]
        if key in employed and row["Position Status"] not in EMPLOYED:
            if not row["Termination Date"]:
                yield "undated termination"
            elif day(row["Termination Date"]) <= previous:
                yield "late termination"
            elif (day(row["Termination Date"]) - day(row["Hire Date"])).days < 90:
                yield "early leaver"


def test_everything_that_happens_in_a_company_happens(history):
    pairs = pairwise(history.items())
    seen = {event for before, after in pairs for event in events_between(*before, *after)}

    assert seen >= {
        *("future hire", "late hire", "late termination", "early leaver", "undated termination"),
        *("transfer", "second job", "vanished", "Leave", "Retired", "Rehire Date"),
        *("Home Department Code", "Job Title Description", "Reports To Position ID"),
    }
