"""The figures and words of a company that is counted by hand: see the `company` fixture."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from hr_platform.errors import PlatformError
from hr_platform.report.sections import build_tables
from hr_platform.report.summary import summarise
from hr_platform_tests.marts.snapshots import people, row
from hr_platform_tests.report.companies import HOSTILE, figures_of, month_start

MAY, JUNE = month_start(5), month_start(6)


def table(figures, key, *columns):
    return [tuple(map(each.get, columns)) for each in build_tables(figures)[key].rows]


def with_months(figures, **columns):
    return replace(figures, months=figures.months.with_columns(**columns))


def test_the_opening_words_say_what_changed_and_where(june):
    summary = summarise(june)

    assert summary.answer == "75 people at the end of June, down 6 on the month"
    assert summary.explanation.startswith("June had no hires and 6 separations.")
    growth, losses, restated = summary.changes
    assert growth == "Sales shrank most, by 6."
    assert losses.startswith("Sales lost the most people: 12 of the 23 exits in 6 months.")
    assert "It was higher in Works" in losses
    assert restated == "June is restated from 76 to 75."
    assert summary.basis == (
        "The figures count everyone outside the worker categories CONT, 1099, CT3P, CONS. "
        "Fiscal year 2025 is Jan 2025 to Dec 2025. June's export is that of 30 Jun 2025; "
        "the newest used is that of 31 Jul 2025."
    )
    fte = summary.key_figures[1]
    assert (fte.value, fte.context) == (73 / 2, "Leaves out 2 people without one")
    assert (june.is_complete, june.advice) == (True, [])


def test_the_months_and_periods_are_the_marts(company, june):
    months = company.read("fct_workforce_month").filter(pl.col("month_start") <= JUNE)
    columns = ["closing_headcount", "hires", "average_headcount", "turnover_rate", "retention_rate"]
    assert june.months.select(columns).to_dicts() == [
        pytest.approx(each) for each in months.sort("month_start").select(columns).to_dicts()
    ]
    for period in company.read("fct_turnover").filter(month_start=JUNE).to_dicts():
        shown = june.turnover[period["period_type"]]
        for name in ("exits", "turnover_rate", "months_covered", "is_full_period"):
            assert shown[name] == pytest.approx(period[name])
    rates = company.read("fct_workforce_group_month").filter(month_start=JUNE, group_code="Works")
    assert june.groups["department"].filter(code="Works")["period_rate"].item() == pytest.approx(
        rates["rolling_12_months_turnover_rate"].item()
    )


def test_a_small_department_is_hidden_in_the_next_smallest(june):
    assert table(june, "department", "name", "closing_headcount", "exits", "period_exits") == [
        ("Sales", 40, 6, 12),
        ("Works", 17, 0, 10),
        (HOSTILE, 10, 0, 0),
        ("All others", 8, 0, 1),
    ]
    assert not {"business_unit", "location"} & build_tables(june).keys()


def test_no_department_is_said_to_lead_where_a_folded_one_may(june):
    exits = pl.when(pl.col("code").is_null()).then(30).otherwise("period_exits")
    departments = june.groups["department"].with_columns(period_exits=exits)
    summary = summarise(replace(june, groups=june.groups | {"department": departments}))

    assert summary.changes[2].startswith("Of the departments shown, Sales lost the most")
    assert summary.changes[1].startswith("Most exits are in “All others”: 30 of")


def test_a_group_that_has_grown_keeps_its_small_months_hidden(gold_of):
    staff = [*people(20, department="Sales"), row("B", department="Lab", term="01-20")]
    staff += [row(f"C{n}", department="Works") for n in range(7)]
    staff += [row(f"D{n}", department="Lab", hire="02-03") for n in range(9)]
    figures = figures_of(gold_of({"03-31": staff}))

    assert table(figures, "department", "name", "closing_headcount", "period_exits", "note") == [
        ("Sales", 20, 0, None),
        ("Lab", 9, 0, "2 of 3 months"),
        ("Works", 7, 0, "2 of 3 months"),
        ("All others", 0, 1, None),
    ]
    [advice] = figures.advice
    assert "voluntary_reasons" in advice
    assert "hr.toml" not in repr((summarise(figures), build_tables(figures)))
    assert "Turnover includes 2 reconstructed months" in summarise(figures).cautions[0]


def test_a_quarters_reasons_leave_out_a_leaver_who_was_entered_after_it(june):
    assert table(june, "reasons", "label", "exits") == [
        *(("Voluntary", 11), ("QUIT", 6), ("07", 5)),
        *(("Involuntary", 10), ("8", 5), ("FIRED", 5)),
        ("Entered after the quarter", 1),
    ]
    assert table(june, "voluntary", "name", "exits", "voluntary_exits") == [
        ("Works", 10, 5),
        ("Sales", 11, 6),
    ]


def test_no_other_report_has_the_quarters_reasons_or_classes(company):
    july = figures_of(company)

    assert july.month == month_start(7)
    assert table(july, "reasons") == []
    assert "oluntary_rate" not in repr(build_tables(july))


def test_cohorts_are_joined_and_marked_until_their_90_days_are_over(june):
    assert table(june, "early_attrition", "hired", "hires", "early_exits", "note") == [
        ("Apr 2025 to May 2025", 6, None, "90 days not over"),
        ("Jan 2025 to Feb 2025", 5, 0, None),
    ]
    assert table(june, "tenure", "closing_headcount") == [(11,), (64,)]
    assert table(june, "spans") == []


def test_the_newest_hires_are_marked_while_they_are_too_few(company):
    april = figures_of(company, month_start(4))

    newest = table(april, "early_attrition", "hired", "hires", "early_exits", "note")[0]
    assert newest == ("Apr 2025", None, None, "Under 5 hires so far")


def test_a_leaders_headline_counts_those_who_came_by_reorganisation(gold_of):
    def export(under):
        staff = (row(f"A{n}", manager="P-BOSS" if n < under else "P-TOP") for n in range(20))
        return [row("BOSS"), row("TOP"), *staff]

    marts = gold_of({"01-31": export(6), "02-28": export(14), "03-31": export(12)})
    february, march = (figures_of(marts, month_start(n), leader="BOSS") for n in (2, 3))

    assert summarise(february).answer == "15 people at the end of February, up 8 on the month"
    assert "8 people moved in by reorganisation" in summarise(february).explanation
    assert summarise(march).answer == "13 people at the end of March, down 2 on the month"
    assert "fewer than 5 people moved out" in summarise(march).explanation
    assert table(march, "months", "reorganised", "closing_headcount")[:2] == [(None, 13), (8, 15)]


def test_a_leaders_report_has_their_organisation_and_no_reasons(company):
    figures = figures_of(company, MAY, leader="BOSS")
    summary, tables = summarise(figures), build_tables(figures)

    assert summary.title == "Workforce report, May 2025: the organisation of the Head of Sales"
    assert summary.answer == "7 people at the end of May, unchanged on the month"
    assert set(tables) == {"months", "turnover", "department", "tenure", "snapshots"}
    assert "BOSS" not in repr((summary, tables))


@pytest.mark.parametrize("leader", ["CHIEF", "nobody"])
def test_a_small_organisation_is_refused(company, leader):
    with pytest.raises(PlatformError, match="fewer than 5 people in July 2025"):
        figures_of(company, leader=leader)


def test_an_unknown_month_names_those_that_exist(company):
    with pytest.raises(PlatformError, match=r"2019-03\. Choose a month from 2024-12 to 2025-07"):
        figures_of(company, date(2019, 3, 1))


@pytest.mark.parametrize(
    ("held", "as_of", "caution"),
    [
        (date(2025, 8, 31), None, ["A newer export, of 31 Aug 2025, is held for review"]),
        (date(2025, 8, 31), date(2025, 7, 31), []),
        (date(2025, 6, 1), None, ["An export, of 1 Jun 2025, is held for review"]),
        (date(2025, 5, 31), None, []),
    ],
)
def test_a_newer_held_export_is_said_at_the_top(june, held, as_of, caution):
    setting = replace(june.setting, held_dates=[held], as_of=as_of)
    cautions = summarise(replace(june, setting=setting)).cautions

    assert [each.split(" and ")[0] for each in cautions if "held" in each] == caution


def test_months_without_a_snapshot_are_listed_and_warned_of(june):
    kept = june.snapshots.remove(pl.col("snapshot_date").dt.month().is_in([2, 5, 6]))
    figures = replace(june, snapshots=kept)

    assert build_tables(figures)["snapshots"].note.endswith("Feb 2025; May 2025 to Jun 2025.")
    assert summarise(figures).cautions[-1].startswith("June has no snapshot")
    assert figures.own_snapshot["snapshot_date"] == date(2025, 7, 31)


def test_a_snapshot_of_the_first_counts_for_the_month_before(june):
    """The export that should have come on 1 June is missing."""
    days = [date(2025, 1, 31), date(2025, 3, 1), date(2025, 3, 31), date(2025, 5, 3)]
    snapshots = june.snapshots.head(5).with_columns(
        snapshot_date=pl.Series([*days, date(2025, 7, 1)])
    )
    figures = with_months(replace(june, snapshots=snapshots), vanished=1)

    assert figures.months_without_snapshot == [MAY]
    assert "before this month's is of 3 May 2025" in summarise(figures).cautions[-1]


def test_a_restatement_has_its_causes(june):
    assert table(june, "restatements", "month_start", "change", "note") == [
        (JUNE, -1, "termination entered late (−1)")
    ]
    unreported = with_months(june, first_reported_headcount=None)
    assert "restated" not in repr(summarise(unreported))


def test_a_rolling_rate_names_the_month_that_it_lacks(june):
    assert summarise(june).cautions[0].startswith("Turnover leaves out December 2024")
    assert table(june, "turnover", "label") == [
        *(("Month",), ("Fiscal year to date",), ("All on record (partial)",))
    ]


def test_departments_that_share_a_name_are_told_apart(june):
    same = june.groups["department"].head(2).with_columns(name=pl.lit("IT"))
    figures = replace(june, groups=june.groups | {"department": same})

    assert table(figures, "department", "name") == [("IT (Sales)",), ("IT (Works)",)]


def test_a_month_whose_exits_are_unknown_claims_no_zero(first_month):
    summary = summarise(first_month)

    assert first_month.headline == {"headcount": 3, "hires": 0}
    assert summary.answer == "3 people on 14 March, the first month on record"
    assert [(each.value, each.context) for each in summary.key_figures[2:]] == 2 * [
        (None, "The exports cannot show every exit")
    ]
    assert summary.cautions[0].startswith("March is incomplete")
    assert table(first_month, "months", "exits", "note") == [(None, "Exits unknown")]
    assert table(first_month, "department") == table(first_month, "tenure") == []
