"""Explore against the marts of a simulated history, and pay against a worked example."""

import html
import re
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Lake
from hr_platform.lake.local import LocalStore
from hr_platform.marts.cuts import MEASURES, TEAM, Cut
from hr_platform.marts.pay import base_pay
from hr_platform.settings import Settings
from hr_platform_tests.console.company import Client, console_in, sheets
from hr_platform_tests.marts.organisation import OPEN, Organisation
from hr_platform_tests.marts.published import FOR_CUTS, published
from hr_platform_tests.marts.snapshots import row
from hr_platform_tests.marts.test_population import history
from hr_platform_tests.services.postgres import free_port

MARCH, AUGUST, DAYS = date(2025, 3, 1), date(2025, 8, 1), 184
PERIOD = "from=2025-03&to=2025-08"
FOR_PEOPLE = ["fct_assignment", "fct_employment", "fct_exit_reason_month", "dim_snapshot"]
LINK = r'<a href="(/explore/people\?[^"]*)">([^<]*)</a>'


@pytest.fixture(scope="module")
def simulated(marts_of, tmp_path_factory):
    built, folder = marts_of(Organisation(1, size=30).files), tmp_path_factory.mktemp("explore")
    tables = {name: built.read(name) for name in [*FOR_CUTS, *FOR_PEOPLE, "dim_position_history"]}
    refresh = published(folder, tables).refresh
    Gold(Lake(LocalStore(folder / "lake"), Settings(_env_file=None))).swap(refresh, None)
    rows = tables["fct_person_month"].filter(pl.col("month_start").is_between(MARCH, AUGUST))
    with console_in(folder, free_port(), HR_HOME=str(folder)) as address, Client(address) as client:
        yield client, rows


def amount_of(measure):
    """What a person-month adds to a measure or, for a ratio, to its upper half."""
    month, exits = pl.col("month_start"), pl.col("separations") + pl.col("vanished")
    closing = pl.col("closing_headcount") * (month == AUGUST)
    return {
        "opening_headcount": pl.col("opening_headcount") * (month == MARCH),
        "closing_headcount": closing,
        "average_headcount": pl.col("person_days"),
        "fte": pl.col("closing_fte").cast(pl.Float64).fill_null(0) * closing,
        "without_fte": pl.col("closing_fte").is_null() * closing,
        "exits": exits,
        "turnover_rate": exits,
        "voluntary_rate": pl.col("voluntary_exits"),
    }.get(measure, pl.col(measure))


def figure_of(measure):
    amount, average = amount_of(measure).sum(), pl.sum("person_days") / DAYS
    if measure.endswith("_rate"):
        return (amount / average.replace(0, None)).fill_null(0)
    return average if measure == "average_headcount" else amount


def number(text):
    return float(text.replace("–", "0").replace(",", "").removesuffix("%")) / (
        100 if "%" in text else 1
    )


def total_on(page):
    return number(re.search(r'id="total">(?:<[^>]*>)?([^<]+)', page)[1])


@pytest.mark.parametrize("measure", MEASURES)
def test_every_cut_has_the_marts_figures(simulated, measure):
    client, rows = simulated
    near = {"abs": 0.00051 if measure.endswith("_rate") else 0.051}
    total = rows.select(figure_of(measure)).item()

    for by in [*OPEN, TEAM, "month_start", "location_code&by=tenure_band"]:
        page = client.get(f"/explore?measure={measure}&by={by}&{PERIOD}").text
        assert total_on(page) == pytest.approx(total, **near), by
        if by in OPEN:
            groups = rows.group_by(by).agg(figure=figure_of(measure))["figure"]
            shown = sorted(number(text) for _, text in re.findall(LINK, page)[:-1])
            assert shown == pytest.approx(sorted(groups.filter(groups > 0)), **near), by


@pytest.mark.parametrize("measure", MEASURES)
def test_a_figure_opens_exactly_its_people(simulated, measure):
    client, rows = simulated
    behind = rows.filter(amount_of(measure) > 0, location_code="N")

    query = f"measure={measure}&where=location_code:N&{PERIOD}"
    _, *listed = sheets(client.get(f"/explore/people.xlsx?{query}").content)["People"]

    assert {each[1] for each in listed} == set(behind["person_id"])


@pytest.mark.parametrize(
    "view",
    [
        "measure=exits&by=month_start&by=business_unit",
        "by=union&by=reviewed",
        f"by={TEAM}&leader=A1&where=location_code:N&where=location_code:S",
    ],
)
def test_each_link_of_a_table_lists_as_many_as_it_says(simulated, view):
    client, _ = simulated
    links = re.findall(LINK, client.get(f"/explore?{view}&{PERIOD}").text)
    assert len(links) > 2
    for link, text in links[:5] + links[-3:]:
        assert client.get(html.unescape(link)).text.count('href="/person?') == int(text), link


def test_a_rate_is_its_leavers_over_the_average_that_it_prints(simulated):
    page = simulated[0].get("/explore/people?measure=turnover_rate&from=2024-12&to=2025-08").text
    left, average = re.search(r"the (\d+) who left, over .* of (\d+\.\d)", page).groups()
    assert "whose exits are not known" in page
    assert int(left) / float(average) == pytest.approx(total_on(page), abs=0.001)


def test_pay_is_not_divided_by_the_fte_of_a_position_without_pay(marts_of, tmp_path):
    half, paid = {"fte": Decimal("0.5")}, {"annual_pay": Decimal(30)}
    rows = [
        *(row("A1", "P1", **half, **paid), row("A1", "P2", **half)),
        *(row("A2", "P3", **half, **paid), row("A2", "P4", **half, **paid)),
        *(row("A3", "P5", **half, **paid), row("A3", "P6", **paid)),
    ]
    table = marts_of(history(rows, rows, rows)).read("restricted_person_month")
    marts = published(tmp_path, {"restricted_person_month": table})

    pay = base_pay(marts, Cut(MARCH, MARCH))

    # The third has pay without an FTE, and so counts as full-time.
    assert pay.select("people", "without_fte", "mean_pay", "total").rows() == [(3, 1, 60, 150)]


def test_the_workbook_has_the_view(simulated):
    client, rows = simulated
    answer = client.get(f"/explore.xlsx?measure=hires&by=month_start&{PERIOD}")
    months = rows.group_by("month_start").agg(pl.sum("hires")).sort("month_start").rows()
    assert [each[:2] for each in sheets(answer.content)["Figures"]] == [
        ("Month", "Hires"),
        *((f"{month:%b %Y}", hires) for month, hires in months),
    ]


def test_a_pay_gap_compares_full_time_pay_within_one_currency(tmp_path):
    rows = [
        *((f"M{pay}", "M - Male", pay, 1, "USD", 1) for pay in (50, 60, 70, 80, 240)),
        *((f"W{pay}", "Female", pay, 1, "USD", 1) for pay in (40, 50, 70)),
        ("part-time", "Woman / Female", 28, 0.5, "USD", 1),
        ("no FTE", "F", 84, None, "USD", 1),
        ("other", "Non-binary", 300, 1, "USD", 1),
        ("unpaid", "F", 0, 1, "USD", 1),
        *(("both", "F", 5, 1, "USD", 1), ("both", "F", 7, None, "EUR", 0)),
        *((f"E{each}", "Man" if each < 5 else "Woman", 10, 1, "EUR", 1) for each in range(9)),
    ]
    columns = "person_id gender closing_annual_pay closing_paid_fte currency closing_headcount"
    table = pl.DataFrame(rows, columns.split(), orient="row", infer_schema_length=None)
    marts = published(tmp_path, {"restricted_person_month": table.with_columns(month_start=MARCH)})

    dollars, euros = base_pay(marts, Cut(MARCH, MARCH)).to_dicts()

    assert dollars == pytest.approx(
        {"currency": "USD", "people": 11, "without_fte": 1, "total": 1077, "men": 5, "women": 5}
        | {"mean_pay": 100, "median_pay": 70, "mean_gap": 0.4, "median_gap": 0.2}
    )
    assert [euros[key] for key in ("women", "total", "mean_gap", "median_gap")] == [
        4,
        97,
        None,
        None,
    ]
