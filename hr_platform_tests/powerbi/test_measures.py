"""The written model over built marts: its names and types, and the figures that its DAX gives."""

from collections import Counter
from copy import deepcopy
from datetime import date

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hr_platform.config import Config
from hr_platform.installation import Installation
from hr_platform.lake.lake import open_lake
from hr_platform.powerbi.pbip import write_project
from hr_platform.settings import Settings
from hr_platform_tests.marts.organisation import LAST_EXPORT, Organisation
from hr_platform_tests.marts.snapshots import LISTED, row
from hr_platform_tests.powerbi.dax_as_sql import Context
from hr_platform_tests.powerbi.saved_model import Model, with_gold

# One worker then builds the marts for all of them.
pytestmark = pytest.mark.xdist_group("powerbi")
TYPES = {
    pl.String: "string",
    pl.Int32: "int64",
    pl.Int64: "int64",
    pl.Decimal: "double",
    pl.Date: "dateTime",
    pl.Boolean: "boolean",
}
M_TYPES = {
    "string": "type text",
    "int64": "Int64.Type",
    "double": "type number",
    "dateTime": "type date",
    "boolean": "type logical",
}
BY_MONTH = {
    "Opening headcount": "opening_headcount",
    "Closing headcount": "closing_headcount",
    "Average headcount": "average_headcount",
    "Hires": "hires",
    "Appeared": "appeared",
    "Exits": "case when turnover_rate is not null then separations + vanished end",
    "Turnover": "turnover_rate",
}
JANUARY, MARCH, APRIL, JUNE = (date(2025, month, 1) for month in (1, 3, 4, 6))


class Imported:
    """The model with the marts in it."""

    def __init__(self, model, marts):
        self.model, self.marts = deepcopy(model), marts
        self.database = duckdb.connect(config={"threads": 1})
        model.import_into(self.database, marts)
        for name in ("fct_workforce_month", "fct_workforce_group_month", "fct_turnover"):
            self.database.from_arrow(marts.read(name).to_arrow()).create(name)
        self.everything = Context(self.model)
        # It has a test of its own, and planning its SQL inside every measure is slow.
        self.model.measures["One refresh"] = "TRUE()"

    def months(self, first, last):
        return self.everything.where("Month", "month_start", f"between {first} and {last}")

    def period(self, first, last):
        return self.months(f"'{first}'", f"'{last}'")

    def values(self, context, *measures):
        selected = ", ".join(f"{context.measure(each)}::double" for each in measures)
        return self.database.execute(f"select {selected}").fetchone()

    def assert_gives(self, context, rows, expected):
        """For each of the `rows`, which the context may call `e`, each measure is as expected."""

        def evaluate(expressions):
            values = [f"({sql})::double as value_{n}" for n, sql in enumerate(expressions)]
            query = f"select e.*, {', '.join(values)} from ({rows}) as e order by all"
            return self.database.sql(query).pl()

        found = evaluate(map(context.measure, expected))
        assert_frame_equal(found, evaluate(expected.values()), rel_tol=1e-9)
        assert all(each.count() for each in found.select("^value_.*$"))


@pytest.fixture(scope="module")
def models(tmp_path_factory, empty_installation):
    folder = tmp_path_factory.mktemp("powerbi")
    lake = open_lake(Settings(home=folder, lake="local", _env_file=None))
    installation = Installation(
        Config(attributes=LISTED), with_gold(lake), empty_installation.warehouse
    )
    for name in ("open", "restricted"):
        write_project(installation, folder / name, restricted=name == "restricted")
    return {name: Model(folder / name) for name in ("open", "restricted")}


@pytest.fixture(scope="module")
def organisation():
    return Organisation(1)


@pytest.fixture(scope="module")
def simulated(organisation, marts_of):
    return marts_of(organisation.files)


@pytest.fixture(scope="module", params=["open", "restricted"])
def imported(request, models, simulated):
    return Imported(models[request.param], simulated)


@pytest.fixture(scope="module")
def with_pay(models, simulated):
    return Imported(models["restricted"], simulated)


def test_each_table_has_its_marts_columns_with_their_types(imported):
    model = imported.model
    for table in model.tables:
        loaded = imported.database.sql(f'from "{table}" limit 0').pl().schema
        assert model.types(table) == {n: TYPES[each.base_type()] for n, each in loaded.items()}
        for name, column in model.tables[table].all("column").items():
            assert column.get("sourceColumn") == name
        for name in imported.marts.read(mart).columns if (mart := model.mart(table)) else ():
            assert f'{{"{name}", {M_TYPES[model.types(table)[name]]}}}' in model.query(table)


def test_bands_sort_from_the_lowest_to_the_highest(with_pay):
    def in_order(band):
        by = with_pay.model.tables["Workforce"].all("column")[band].get("sortByColumn").strip("'")
        query = f'select distinct {band}, "{by}" from Workforce where {band} is not null order by 2'
        return [label for label, _ in with_pay.database.sql(query).fetchall()]

    tenure = with_pay.marts.read("fct_tenure_month").sort("band_order")["tenure_band"]
    assert in_order("tenure_band") == tenure.unique(maintain_order=True).to_list()
    assert in_order("age_band")[:3] == ["Under 25", "25 to 34", "35 to 44"]


def test_each_relationship_joins_equal_types_and_loses_no_row(imported):
    assert len(imported.model.relationships) == 7
    for (many, key), (one, other_key), is_unique in imported.model.relationships:
        assert imported.model.types(many)[key] == imported.model.types(one)[other_key]
        keys, others = (
            imported.database.sql(f'select "{column}" from "{table}"').pl().to_series()
            for table, column in ((many, key), (one, other_key))
        )
        assert set(keys) <= set(others) - {None}
        assert others.is_unique().all() == is_unique


def test_each_month_has_the_marts_figures(imported):
    month = imported.months("e.month_start", "e.month_start")
    imported.assert_gives(month, "from fct_workforce_month", BY_MONTH)


def test_each_quarter_and_year_has_the_marts_turnover(imported):
    """The first month's exits are not known, and the last month is unfinished."""
    periods = """
        select *, case period_type
            when 'month' then month_start
            when 'quarter_to_date' then date_trunc('quarter', month_start)
            when 'year_to_date' then date_trunc('year', month_start)
            else month_start - interval 11 month
        end::date as first_month from fct_turnover"""
    period = imported.months("e.first_month", "e.month_start")
    imported.assert_gives(
        period,
        periods,
        {
            "Exits": "case when turnover_rate is not null then exits end",
            "Voluntary exits": "case when voluntary_rate is not null then voluntary_exits end",
            "Turnover": "turnover_rate",
            "Voluntary turnover": "voluntary_rate",
            "Days behind turnover": "case when turnover_rate is not null then days_counted end",
        },
    )
    of_months = "(select {} from fct_workforce_month w where w.month_start {})"
    imported.assert_gives(
        period,
        f"from ({periods}) where period_start = first_month",
        {
            "Average headcount": "average_headcount",
            "Opening headcount": of_months.format("opening_headcount", "= e.first_month"),
            "Closing headcount": of_months.format("closing_headcount", "= e.month_start"),
            "Hires": of_months.format("sum(hires)", "between e.first_month and e.month_start"),
        },
    )


@pytest.mark.parametrize("table", ["Department", "Location", "Payroll company"])
def test_each_group_has_the_marts_figures(with_pay, table):
    kind = table.lower().replace(" ", "_")
    groups = f"from fct_workforce_group_month where group_type = '{kind}'"
    month, year = (
        with_pay.months(first, "e.month_start").where(table, f"{kind}_code", "= e.group_code")
        for first in ("e.month_start", "e.month_start - interval 11 month")
    )
    with_pay.assert_gives(month, groups, BY_MONTH)
    with_pay.assert_gives(year, groups, {"Turnover": "rolling_12_months_turnover_rate"})


def true_figures(organisation, first, last, is_counted):
    """Each measure but pay, from the simulation's own ledger."""
    total = Counter()
    for month, person, truth, measure, amount in organisation.ledger():
        edge = {"opening_headcount": first, "closing_headcount": last, "closing_fte": last}
        is_in_period = first <= month <= last and month == edge.get(measure, month)
        if is_in_period and is_counted(month, person, truth):
            total[measure] += amount
            total["without_fte"] += measure == "closing_fte" and not amount
    days = sum(first <= day.replace(day=1) <= last for day in organisation.employees)
    average = total["person_days"] / days
    return {
        "Opening headcount": total["opening_headcount"],
        "Closing headcount": total["closing_headcount"],
        "Average headcount": average,
        "Closing FTE": float(total["closing_fte"]),
        "People without FTE": total["without_fte"],
        "Hires": total["hires"],
        "Appeared": 0,
        "Exits": total["separations"],
        "Voluntary exits": total["voluntary_exits"],
        "Turnover": total["separations"] / average,
        "Voluntary turnover": total["voluntary_exits"] / average,
        "Days behind turnover": days,
    }


@pytest.mark.parametrize(
    ("first", "last", "pools"), [(MARCH, MARCH, None), (APRIL, JUNE, ("Fixed", "Variable"))]
)
def test_every_measure_is_true_to_the_simulation(imported, organisation, first, last, pools):
    context = imported.period(first, last)
    if pools:
        context = context.where("Workforce", "cost_pool", f"in {pools}")
        context = context.where("Cost center", "cost_center_code", "<> '10'")

    def is_counted(month, person, truth):
        return not pools or (truth["cost_pool"] in pools and truth["cost_center_code"] != "10")

    truth = true_figures(organisation, first, last, is_counted)
    assert imported.values(context, *truth) == pytest.approx(tuple(truth.values()))
    assert truth["People without FTE"] > 0
    assert imported.model.measures.keys() - truth.keys() <= {"Closing annual pay", "One refresh"}


def test_pay_is_shown_for_one_currency_and_never_added_across_two(with_pay, organisation):
    quarter = with_pay.period(APRIL, JUNE)
    assert with_pay.values(quarter, "Closing annual pay") == (None,)
    for currency in ("USD", "CAD"):
        pay = sum(
            each["pay"][currency] for each in organisation.employees[date(2025, 6, 30)].values()
        )
        found = with_pay.values(
            quarter.where("Workforce", "currency", f"= '{currency}'"), "Closing annual pay"
        )
        assert found == pytest.approx((float(pay),))


def test_a_leader_sees_each_person_only_for_the_months_in_their_organisation(
    models, simulated, organisation
):
    imported = Imported(models["open"], simulated)
    lines = {(month, person, leader) for month, person, leader, _ in organisation.reporting_lines()}
    leaders = sorted({leader for _, person, leader in lines if leader != person})
    imported.database.executemany(
        'insert into "Sign-in" values (?, ?)', [(f"{each}@example.com", each) for each in leaders]
    )

    def seen_by(sign_in, columns, table):
        context = imported.everything.in_role("Leader", f"'{sign_in}'")
        return set(imported.database.execute(context.select(columns, table)).fetchall())

    everyone, hidden_months = {line[:2] for line in lines}, set()
    for leader in leaders:
        theirs = {line[:2] for line in lines if line[2] == leader}
        for table in ("Workforce", "Reporting line"):
            assert seen_by(f"{leader}@example.com", "month_start, person_id", table) == theirs
        assert seen_by(f"{leader}@example.com", "person_id", "Sign-in") == {(leader,)}
        people = {person for _, person in theirs}
        hidden_months |= {each for each in everyone - theirs if each[1] in people}
    assert hidden_months
    for table in ("Workforce", "Reporting line", "Sign-in"):
        assert not seen_by("unlisted@example.com", "*", table)

    last = LAST_EXPORT.replace(day=1)
    two = tuple(name for name, _ in Counter(line[2] for line in sorted(lines)).most_common(3))[1:]
    period = imported.period(JANUARY, last)
    for context, chosen in (
        (period.in_role("Leader", f"'{two[0]}@example.com'"), two[:1]),
        (period.where("Reporting line", "leader_person_id", f"in {two}"), two),
    ):
        rows = {line[:2] for line in lines if line[2] in chosen}
        truth = true_figures(organisation, JANUARY, last, lambda m, p, _, r=rows: (m, p) in r)
        assert imported.values(context, *truth) == pytest.approx(tuple(truth.values()))


def test_what_the_exports_cannot_show_is_blank_and_an_emptied_group_stays_empty(models, marts_of):
    """Only active people are exported, without FTE. B vanishes, and C appears."""
    a, b, c = row("A", department="X"), row("B", department="Y"), row("C", department="X")
    marts = marts_of({"01-31": [a, b], "02-14": [a], "03-14": [a, c], "03-31": [a, c]})
    imported = Imported(models["open"], marts)
    january, quarter = imported.period(JANUARY, JANUARY), imported.period(JANUARY, MARCH)

    assert imported.values(january, "Closing headcount", "Exits", "Turnover") == (2, None, None)
    assert imported.values(quarter, "Exits", "Appeared", "People without FTE") == (1, 1, 2)
    assert set(
        imported.values(quarter, "Closing FTE", "Voluntary exits", "Voluntary turnover")
    ) == {None}
    emptied = quarter.where("Department", "department_code", "= 'Y'")
    # B was there for 13 of the 59 days of February and March.
    assert imported.values(emptied, "Opening headcount", "Closing headcount", "Turnover") == (
        pytest.approx((1, None, 59 / 13))
    )


def test_tables_from_two_refreshes_give_an_error_and_no_figure(models, simulated):
    imported = Imported(models["restricted"], simulated)
    model, change = models["restricted"], """update "{}" set "refresh key" = '{}'"""
    assert imported.values(Context(model), "One refresh") == (True,)
    for table in filter(model.mart, model.tables):
        imported.database.execute(change.format(table, "a later one"))
        for measure in model.measures if table == "Month" else ["Hires"]:
            with pytest.raises(duckdb.Error, match="changed during the import"):
                imported.values(Context(model), measure)
        imported.database.execute(change.format(table, "a refresh"))
