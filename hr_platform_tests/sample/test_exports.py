"""The invented company: its files, and that they behave as a real company's would."""

import csv
import re
from collections import Counter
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

pytestmark = pytest.mark.xdist_group("sample")

EMPLOYED = ("Active", "Leave")
CONTRACTORS = ("CONT", "1099")
TITLE, CHANGE, BOSS = (
    "Job Title Description",
    "Job Change Reason Description",
    "Reports To Position ID",
)
ATTRIBUTES = {
    *("Business Unit Description", "FTE", "Primary Position", CHANGE, "Annual Salary", "Gender"),
    *("Voluntary/Involuntary Termination Flag", "Race Description", "Birth Date", "Work Pattern"),
}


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


def test_two_companies_never_share_a_folder(tmp_path):
    before = [each.read_bytes() for each in write_exports(tmp_path, people=5, snapshots=2, seed=1)]
    with pytest.raises(UsageError, match="another invented company"):
        next(write_exports(tmp_path, people=9, snapshots=1, seed=1))

    assert [each.read_bytes() for each in sorted(tmp_path.iterdir())] == before
    assert len(list(write_exports(tmp_path, people=9, snapshots=2, seed=1))) == 2


@pytest.mark.parametrize("people", [1, 2, 37])
def test_the_first_file_has_as_many_rows_as_asked(tmp_path, people):
    first, _ = write_exports(tmp_path, people=people, snapshots=2, seed=3)

    assert len(read(first)) == people


@pytest.mark.parametrize(("people", "snapshots"), [(0, 1), (5_000_001, 1), (1, 0), (1, 1201)])
def test_impossible_counts_are_refused(tmp_path, people, snapshots):
    with pytest.raises(UsageError, match="must be from 1 to"):
        next(write_exports(tmp_path, people=people, snapshots=snapshots, seed=0))


@pytest.mark.parametrize(
    ("people", "snapshots", "daily"),
    [(1, 3, False), (4, 12, False), (12, 27, False), (3000, 5, False), (300, 4, True)],
)
def test_no_export_would_be_held(tmp_path, people, snapshots, daily):
    baseline = None
    for path in write_exports(
        tmp_path, people=people, snapshots=snapshots, seed=people, daily=daily
    ):
        export = read_export(SCHEMA, path.read_bytes(), ReadOptions(), taken(path))

        comparer = Comparer(SCHEMA, export, taken(path), Holds())
        assert (export.faults.height, export.file_faults) == (0, ())
        assert set(export.ignored) <= ATTRIBUTES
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


def test_without_attributes_the_same_rows_have_the_old_scripts_columns(tmp_path):
    (wide,) = write_exports(tmp_path / "wide", people=50, snapshots=1, seed=2)
    (narrow,) = write_exports(tmp_path / "narrow", people=50, snapshots=1, seed=2, attributes=False)

    for full, row in zip(read(wide).values(), read(narrow).values(), strict=True):
        assert (len(row), full.keys() - row.keys()) == (35, ATTRIBUTES)
        assert row.items() <= full.items()


def test_few_rows_change_on_an_ordinary_day(tmp_path):
    before, after = map(read, write_exports(tmp_path, people=3000, snapshots=2, seed=1, daily=True))

    assert 0 < sum(row != before.get(key) for key, row in after.items()) < 30


@pytest.mark.parametrize("people", [400, 5000])
def test_leaders_have_fitting_titles_and_varied_spans(tmp_path, people):
    (rows,) = map(read, write_exports(tmp_path, people=people, snapshots=1, seed=1))
    ranks = ("Chief Executive", "Officer", "Head", "Vice", "Senior Director", "Director", "Manager")

    def rank(row):
        return next((at for at, word in enumerate(ranks) if word in row[TITLE]), len(ranks))

    for row in rows.values():
        if boss := rows.get(row[BOSS]):
            assert rank(boss) < rank(row)
            assert (
                rank(boss) == 0
                or boss["Business Unit Description"] == row["Business Unit Description"]
            )
    spans = Counter(row[BOSS] for row in rows.values() if row[BOSS])
    assert spans.keys() == {key for key, row in rows.items() if rank(row) < len(ranks)}
    assert [rank(row) for row in rows.values()].count(1) == 4
    assert set(range(4, 11)) <= set(spans.values()) <= set(range(3, 14))


def pay(row):
    return float(re.sub("[$,]", "", row["Annual Salary"]))


def changes(history):
    """Each employed position's date, earlier row and later row."""
    for (_, before), (today, after) in pairwise(history.items()):
        for key in before.keys() & after.keys():
            if (
                before[key]["Position Status"] in EMPLOYED
                and after[key]["Position Status"] in EMPLOYED
            ):
                yield today, before[key], after[key]


def test_title_and_pay_change_only_for_a_reason(history):
    promotions = 0
    for today, old, new in changes(history):
        if not (old["Annual Salary"] and new["Annual Salary"]):
            continue
        if old[TITLE] == new[TITLE]:
            assert old[CHANGE] == "Promotion" or new[CHANGE] != "Promotion"
            # A leaver whose exit is entered late has no review.
            assert 1 <= pay(new) / pay(old) <= (1.05 if today.month == 4 else 1)
        elif new[CHANGE] == "Promotion":
            promotions += 1
            assert pay(new) > 1.1 * pay(old)
        else:
            assert new[CHANGE] == "Transfer"
    assert promotions > 20
    reviewed = [
        pay(new) > pay(old)
        for today, old, new in changes(history)
        if today.month == 4 and old["Annual Salary"] and new["Annual Salary"]
    ]
    assert sum(reviewed) > 0.95 * len(reviewed)


def test_contractors_convert_both_ways(history):
    categories = {
        tuple(row["Worker Category Code"] in CONTRACTORS for row in rows)
        for _, *rows in changes(history)
    }

    assert categories >= {(True, False), (False, True)}


def test_a_reorganisation_moves_whole_teams(history):
    moved = [
        (today, new)
        for today, old, new in changes(history)
        if new[TITLE].endswith("Manager")
        and old["Home Department Code"] != new["Home Department Code"]
    ]

    assert {today.month for today, _ in moved} == {2, 9}
    for today, manager in moved:
        rows = history[today]
        team = [
            row
            for row in rows.values()
            if row[BOSS] == manager["Position ID"] and row["Position Status"] in EMPLOYED
        ]
        departments = {row["Home Department Code"] for row in (*team, rows[manager[BOSS]])}
        assert departments == {manager["Home Department Code"]}
        assert manager[CHANGE] == "Reorganization" in {row[CHANGE] for row in team}


def test_attributes_are_plausible_and_a_persons_own_never_change(history):
    rows = [row for each in history.values() for row in each.values()]
    personal = ("Associate ID", "Gender", "Race Description", "Birth Date")

    assert len({tuple(row[name] for name in personal) for row in rows}) == len(
        {row["Associate ID"] for row in rows}
    )
    assert {row["FTE"] for row in rows} == {"", "0.2", "0.5", "0.6", "0.8", "1.0"}
    assert {row["Worker Category Code"] for row in rows} == {"F", "P", "T", *CONTRACTORS}
    flags = {
        (row["Termination Reason Code"], row["Voluntary/Involuntary Termination Flag"])
        for row in rows
    }
    assert flags >= {("", ""), ("TRF", ""), ("RET", "Voluntary"), ("RIF", "Involuntary")}
    for row in rows:
        assert day(row["Hire Date"]).year - day(row["Birth Date"]).year >= 18
        assert row["Primary Position"] == "No" or row[CHANGE] != "Additional Job"
        if row["Worker Category Code"] not in CONTRACTORS:
            assert re.fullmatch(r"\$[1-9]\d{0,2},\d{3}\.\d\d", row["Annual Salary"])
