"""Each list against a simulation's truth, and against the figure that it stands behind."""

from collections import Counter, defaultdict
from datetime import date

import polars as pl
import pytest

from hr_platform.errors import PlatformError
from hr_platform.lists.kinds import ListKind
from hr_platform.lists.selection import CORRECTIONS, find_leader, list_people
from hr_platform.marts.cuts import Cut
from hr_platform.report.presentation import PROBLEMS
from hr_platform_tests.marts.organisation import Organisation
from hr_platform_tests.marts.published import FOR_CUTS, published
from hr_platform_tests.marts.simulation import company, days, files_of
from hr_platform_tests.marts.snapshots import row
from hr_platform_tests.marts.test_simulation import SNAPSHOTS, months_of

FOR_LISTS = [
    *FOR_CUTS,
    *("fct_assignment", "fct_employment", "fct_exit_reason_month", "fct_restatement"),
    *("fct_fix_list", "restricted_person_month"),
]


def gold_of(built, folder):
    return published(folder, {name: built.read(name) for name in FOR_LISTS})


def listed(marts, kind, month, *columns, **choices):
    rows = list_people(marts, ListKind(kind), Cut(month, month, **choices))
    return sorted(rows.select(columns).rows()) if columns else sorted(rows["person_id"])


def test_every_month_lists_exactly_the_people_behind_its_figures(marts_of, tmp_path):
    people = company(1, SNAPSHOTS)[:156]
    built = marts_of(files_of(people, SNAPSHOTS))
    marts = gold_of(built, tmp_path)
    stints = [(person.id, stint) for person in people for stint in person.life.stints]
    figures = built.read("fct_workforce_month").rows_by_key("month_start", named=True, unique=True)
    seen = Counter()

    for month, span in months_of(people, SNAPSHOTS).items():
        figure = figures[month]
        roster = listed(marts, "roster", month)
        assert roster == sorted(each.id for each in people if each.is_employed(span[-1]))
        assert len(roster) == figure["closing_headcount"]

        hires = listed(marts, "hires", month, "person_id", "start_date", "start_type")
        assert hires == sorted(
            (who, s.start, s.began) for who, s in stints if s.start in span and "hire" in s.began
        )
        assert len(hires) == figure["hires"]

        leavers = listed(marts, "leavers", month, "person_id", "exit_date", "exit_type")
        assert leavers == sorted((who, s.end, s.ended) for who, s in stints if s.end in span)
        assert len(leavers) == figure["separations"] + figure["vanished"]

        moves = listed(marts, "moves", month, "person_id", "move_date")
        assert moves == sorted(
            (each.id, day)
            for each in people
            for day in span
            if each.is_employed(day) and each.is_employed(day - days(1))
            if each.place(day) != each.place(day - days(1))
        )

        changes = listed(marts, "restatements", month, "headcount_change")
        first = figure["first_reported_headcount"]
        assert sum(each for (each,) in changes) == (0 if first is None else len(roster) - first)
        counted = built.read("fct_restatement_month").filter(month_start=month)
        assert len(changes) == counted["people"].sum()
        seen.update(hires=len(hires), leavers=len(leavers), moves=len(moves), more=len(changes))

    fixes = Counter(each for (each,) in listed(marts, "fixes", month, "problem"))
    assert fixes == dict(built.rows("fct_fix_count", "problem", "positions"))
    assert min(*seen.values(), fixes.total()) >= 3


def test_a_leader_or_a_filter_narrows_a_list_and_no_restricted_column_shows(marts_of, tmp_path):
    organisation = Organisation(1, size=50)
    marts = gold_of(marts_of(organisation.files), tmp_path)
    under = {each[:2] for each in organisation.reporting_lines() if each[2] == "A3"}
    kinds = {"closing_headcount": "roster", "hires": "hires", "separations": "leavers"}
    of_leader, of_gender = defaultdict(list), defaultdict(list)
    gender = "Female"
    for month, person, truth, measure, _ in organisation.ledger():
        if measure in kinds and month.month in (3, 5, 7, 9):
            of_leader[kinds[measure], month] += [person] * ((month, person) in under)
            of_gender[kinds[measure], month] += [person] * (truth["gender"] == gender)

    for (kind, month), expected in of_leader.items():
        assert listed(marts, kind, month, leader="A3") == sorted(expected)
        choices = {"filters": {"gender": [gender]}, "restricted": True}
        rows = list_people(marts, ListKind(kind), Cut(month, month, **choices))
        assert sorted(rows["person_id"]) == sorted(of_gender[kind, month])
        assert not {"gender", "rating", "age_band", "closing_annual_pay"} & set(rows.columns)
    for expected in (of_leader, of_gender):
        assert {kind for (kind, _), found in expected.items() if found} == set(kinds.values())


def test_a_leaver_stays_in_their_last_leaders_restatements_and_fixes(marts_of, tmp_path):
    staying = [row("Ab1"), row("aB1"), row("C1"), row("X1", term="01-10")]
    late, gone = {"person": "L1", "manager": "P-C1"}, row("G1", manager="P-C1")
    files = {when: [*staying, row(**late)] for when in ("01-31", "02-28", "03-31")}
    files["01-31"].append(gone)
    files["04-30"] = [*staying, row(**late, term="01-20")]
    marts, march = gold_of(marts_of(files), tmp_path), date(2025, 3, 1)

    assert find_leader(marts, " c1 ") == "C1"
    assert listed(marts, "restatements", march, "person_id", "what_happened", leader="C1") == [
        ("L1", "termination entered late")
    ]
    assert listed(marts, "fixes", march, "person_id", "problem", leader="C1") == [
        ("G1", "vanished")
    ]
    assert listed(marts, "restatements", march, leader="Ab1") == []
    assert listed(marts, "fixes", march, leader="Ab1") == []
    empty = list_people(marts, ListKind.RESTATEMENTS, Cut(*[date(2025, 4, 1)] * 2, leader="C1"))
    assert (empty.height, empty.schema["person_id"]) == (0, pl.String)

    assert find_leader(marts, "aB1") == "aB1"
    for typed, reason in {"AB1": "Several people", "Z9": "Nobody", "": "Nobody"}.items():
        with pytest.raises(PlatformError, match=reason):
            find_leader(marts, typed)


def test_every_problem_of_the_report_has_its_correction():
    assert CORRECTIONS.keys() == PROBLEMS.keys()
