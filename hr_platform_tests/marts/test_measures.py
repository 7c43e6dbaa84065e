"""The query builder over gold, against a simulation's truth."""

from collections import Counter, defaultdict
from datetime import date

import pytest

from hr_platform.errors import UsageError
from hr_platform.marts.cuts import NAMED, TEAM, Cut, attributes, measure
from hr_platform_tests.marts.organisation import OPEN, Organisation
from hr_platform_tests.marts.published import FOR_CUTS, published
from hr_platform_tests.marts.snapshots import people, row

MARCH, AUGUST = date(2025, 3, 1), date(2025, 8, 1)


@pytest.fixture(scope="module")
def simulated(marts_of, tmp_path_factory):
    organisation = Organisation(1, size=50)
    built = marts_of(organisation.files)
    tables = {name: built.read(name) for name in [*FOR_CUTS, "restricted_person_month"]}
    lines = defaultdict(list)
    for month, person, leader, _ in organisation.reporting_lines():
        lines[month, person].append(leader)
    return list(organisation.ledger()), lines, published(tmp_path_factory.mktemp("gold"), tables)


def expected(ledger, lines, cut):
    """Each row of the cut, added up from the simulation's ledger."""
    sums = defaultdict(Counter)
    for month, person, truth, name, amount in ledger:
        line = lines[month, person]
        if not cut.first_month <= month <= cut.last_month or cut.leader not in [None, *line]:
            continue
        values = truth | {TEAM: line[max(line.index(cut.leader) - 1, 0) if cut.leader else -1]}
        if any(values[each] not in kept for each, kept in cut.filters.items()):
            continue
        counts = sums[(*[month] * cut.monthly, *(values[each] for each in cut.by))]
        day = {"opening": cut.first_month, "closing": cut.last_month}.get(name.split("_")[0])
        if cut.monthly or day in (None, month):
            counts[name] += amount
            counts["without_fte"] += name == "closing_fte" and not amount
    return sums


@pytest.mark.parametrize("monthly", [False, True])
@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"by": ["department_code"]},
        {"by": ["business_unit", "union"], "filters": {"location_code": ["N"]}},
        {"filters": {"business_unit": ["Retail", None], "reviewed": [date(2024, 3, 1)]}},
        {"by": ["gender", "tenure_band"], "restricted": True},
        {"by": [TEAM]},
        {"by": [TEAM, "location_code"], "leader": "A1"},
        {"leader": "A3"},
    ],
    ids=str,
)
def test_every_measure_is_the_simulations(simulated, choices, monthly):
    ledger, lines, marts = simulated
    cut = Cut(MARCH, AUGUST, monthly=monthly, **choices)
    truth = expected(ledger, lines, cut)

    rows = measure(marts, cut).to_dicts()

    found = {tuple(e[key] for key in ["month_start"] * monthly + list(cut.by)): e for e in rows}
    assert truth
    assert len(rows) == len(found)
    assert found.keys() == truth.keys()
    for key, true in truth.items():
        days = 184 if not monthly else 30 if key[0].month in (4, 6) else 31
        average = true["person_days"] / days
        counts = ("opening_headcount", "closing_headcount", "hires", "rehires", "without_fte")
        wanted = {name: true[name] for name in (*counts, "voluntary_exits", "promotions")} | {
            "exits": true["separations"],
            "average_headcount": average,
            "fte": float(true["closing_fte"]) or None,
            "turnover_rate": true["separations"] / average if average else None,
            "voluntary_rate": true["voluntary_exits"] / average if average else None,
        }
        assert {name: found[key][name] for name in wanted} == pytest.approx(wanted)


def test_columns_are_checked_and_values_stay_values(simulated):
    *_, marts = simulated
    assert set(attributes(marts)) == set(OPEN)
    for wrong in ({"by": ["gender"]}, {"by": ["person_id"]}, {"filters": {'x" OR 1=1': [1]}}):
        with pytest.raises(UsageError, match="no such attribute"):
            measure(marts, Cut(MARCH, AUGUST, **wrong))
    for nobody in ({"leader": "' OR 1=1 --"}, {"filters": {"job_title": ["' OR 1=1 --"]}}):
        assert measure(marts, Cut(MARCH, AUGUST, **nobody))["closing_headcount"].to_list() == [0]


def test_each_code_has_its_names(simulated):
    *_, marts = simulated
    assert set(NAMED) == {name for name in attributes(marts) if name.endswith("_code")}
    for code, kind in NAMED.items():
        assert measure(marts, Cut(MARCH, AUGUST, by=[code]))[f"{kind}_name"].null_count() == 0


def test_what_the_exports_cannot_show_is_null(marts_of, tmp_path):
    staff = people(9, department="10", described="Sales")
    built = marts_of({"01-31": [*staff, row("B", department="10")], "02-28": staff})
    marts = published(tmp_path, {name: built.read(name) for name in FOR_CUTS})
    span = date(2025, 1, 1), date(2025, 2, 1)

    january, february = measure(marts, Cut(*span, monthly=True)).to_dicts()
    [both] = measure(marts, Cut(*span, by=["department_code"])).to_dicts()

    assert (january["exits"], january["turnover_rate"]) == (None, None)
    assert [february[name] for name in ("fte", "promotions", "voluntary_rate")] == [None] * 3
    assert (february["exits"], february["without_fte"], february["is_full_period"]) == (1, 9, True)
    assert both["turnover_rate"] == february["turnover_rate"] == pytest.approx(28 / (27 * 10 + 9))
    assert not both["is_full_period"]
