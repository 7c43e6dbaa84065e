from datetime import date

import polars as pl
import polars.selectors as cs
import pytest

from hr_platform.errors import PlatformError
from hr_platform.report.sections import build_tables
from hr_platform.report.summary import summarise
from hr_platform_tests.report.marts import (
    DECEMBER,
    change_month,
    figures_of,
    make_marts,
    with_unknown_first_month,
)

NOVEMBER = date(2025, 11, 1)


def test_the_headline_is_the_newest_month():
    figures = figures_of(make_marts())

    assert figures.month == DECEMBER
    assert figures.headline == {
        "headcount": 1035,
        "hires": 4,
        "separations": 20,
        "vanished": 1,
        "turnover_rate": pytest.approx(0.021),
        "rolling_turnover_rate": pytest.approx(0.021),
    }
    assert summarise(figures).answer == "1,035 people at the end of December, down 17 on the month"


def test_an_undefined_rate_is_left_out_of_the_headline():
    marts = make_marts()
    change_month(marts, DECEMBER, turnover_rate=None)

    assert "turnover_rate" not in figures_of(marts).headline


@pytest.mark.parametrize(("months", "expected"), [(2, NOVEMBER), (1, DECEMBER)])
def test_an_incomplete_month_is_the_default_only_when_it_is_alone(months, expected):
    marts = make_marts(months)
    change_month(marts, DECEMBER, is_complete=False)

    assert figures_of(marts).month == expected


def test_an_earlier_month_shows_nothing_later():
    figures = figures_of(make_marts(), date(2025, 11, 17))

    assert figures.months["month_start"].max() == NOVEMBER
    assert figures.reasons is None


def test_an_unknown_month_names_those_that_exist():
    with pytest.raises(PlatformError, match=r"2019-03\. Choose a month from 2024-11 to 2025-12"):
        figures_of(make_marts(), date(2019, 3, 1))


def test_empty_marts_say_what_to_do():
    empty = {name: mart.clear() for name, mart in make_marts().items()}

    with pytest.raises(PlatformError, match="nothing to report yet"):
        figures_of(empty)


def test_other_warehouses_types_and_row_order_give_the_same_report():
    marts = make_marts()
    foreign = {
        name: mart.reverse().with_columns(
            (cs.integer() | cs.boolean()).cast(pl.Int64).cast(pl.Decimal(18, 0)),
            cs.date().cast(pl.Datetime),
        )
        for name, mart in marts.items()
    }

    assert build_tables(figures_of(foreign)) == build_tables(figures_of(marts))
    assert type(figures_of(foreign).headline["headcount"]) is int


def reasons_shown(**company):
    rows = build_tables(figures_of(make_marts(**company)))["reasons"].rows
    return [(row["label"], row["exits"], row.get("rate")) for row in rows]


def test_reasons_are_split_and_folded():
    assert reasons_shown() == [
        ("Voluntary", 14, pytest.approx(0.014)),
        ("Another job", 9, None),
        ("Other reasons", 5, None),
        ("Involuntary", 6, pytest.approx(0.006)),
        ("Performance", 6, None),
        ("Vanished", 1, None),
    ]


def test_the_vanished_do_not_pad_a_small_group():
    reasons = [("Another job", "voluntary", 30), ("Conduct", "involuntary", 1)]

    assert reasons_shown(reasons=reasons, vanished=6) == [
        ("Separations", 31, None),
        ("Vanished", 6, None),
    ]
    assert "olunt" not in repr(summarise(figures_of(make_marts(reasons=reasons))))


def test_a_leavers_reason_is_in_one_report_alone():
    marts = make_marts()
    months = marts["fct_workforce_month"]["month_start"]
    marts["fct_exit_reason_month"] = months.to_frame().with_columns(
        exit_type=pl.lit("separation"),
        reason_name=pl.col("month_start").dt.strftime("Left in %Y-%m"),
        reason_class=pl.lit("voluntary"),
        exits=5,
        leavers=5,
    )

    shown = [
        row["label"]
        for month in months
        for row in build_tables(figures_of(marts, month))["reasons"].rows
        if row.get("indented")
    ]

    assert shown == [f"Left in {month:%Y-%m}" for month in months]


def test_a_quarter_that_is_still_open_shows_no_reasons():
    marts = make_marts()
    change_month(marts, DECEMBER, is_complete=False)

    assert build_tables(figures_of(marts, DECEMBER))["reasons"].rows == []


def test_a_restated_month_is_in_the_opening_words_with_its_causes_below():
    marts = make_marts()
    change_month(marts, NOVEMBER, first_reported_headcount=1054)
    marts["fct_restatement_month"] = pl.DataFrame(
        {"cause": ["late_termination", "late_hire"], "people": [3, 1], "headcount_change": [-3, 1]}
    ).with_columns(month_start=NOVEMBER)
    figures = figures_of(marts)

    [row] = build_tables(figures)["restatements"].rows
    assert row["change"] == -2
    assert row["causes"] == "hire entered late (+1), termination entered late (−3)"
    assert summarise(figures).explanation.endswith("November is restated from 1,054 to 1,052.")


@pytest.mark.parametrize(
    ("month", "flag", "caution"),
    [
        (DECEMBER, {"is_complete": False}, "December is incomplete"),
        (DECEMBER, {"is_reconstructed": True}, "December is reconstructed"),
        (NOVEMBER, {"is_reconstructed": True}, "Turnover includes 1 reconstructed month,"),
    ],
)
def test_unsettled_months_are_labelled(month, flag, caution):
    marts = make_marts()
    assert summarise(figures_of(marts)).cautions == []
    change_month(marts, month, **flag)

    [shown] = summarise(figures_of(marts, DECEMBER)).cautions
    assert shown.startswith(caution)


def test_months_without_a_snapshot_are_listed_and_warned_of():
    marts = make_marts()
    marts["dim_snapshot"] = marts["dim_snapshot"].remove(
        pl.col("snapshot_date").dt.month().is_in([2, 9, 10])
        | (pl.col("snapshot_date") == date(2025, 11, 30))
    )
    figures = figures_of(marts)

    assert build_tables(figures)["snapshots"].note.endswith("Feb 2025; Sep 2025 to Nov 2025.")
    assert "31 Aug 2025" in summarise(figures).cautions[0]
    assert summarise(figures_of(marts, NOVEMBER)).cautions[0].startswith("November has no snapshot")


def test_team_sizes_fall_into_bands():
    assert build_tables(figures_of(make_marts()))["spans"].rows == [
        {"band": "1 to 3", "managers": 2},
        {"band": "4 to 6", "managers": 4},
        {"band": "15 or more", "managers": 2},
    ]


def test_departments_that_share_a_name_are_told_apart():
    rows = build_tables(figures_of(make_marts(departments=("IT", "IT"))))["department"].rows

    assert [row["group_name"] for row in rows] == ["IT (0)", "IT (1)"]


def test_exports_without_hire_dates_restate_nothing():
    marts = make_marts()
    change_month(marts, NOVEMBER, first_reported_headcount=None)
    marts["fct_fix_count"] = pl.DataFrame({"problem": "no_start_date", "positions": 1100})
    figures = figures_of(marts)

    assert "restated" not in summarise(figures).explanation
    assert summarise(figures).cautions[0].startswith("ADP gives no hire date for 1,100 positions")


def test_a_month_whose_exits_are_unknown_claims_no_zero():
    figures = figures_of(with_unknown_first_month(make_marts(1, reasons=[], vanished=0)))
    summary, tables = summarise(figures), build_tables(figures)

    assert figures.headline == {"headcount": 1004, "hires": 4}
    assert summary.answer == "1,004 people at the end of December, the first month on record"
    assert summary.explanation == "December had 4 hires."
    assert [(each.value, each.context) for each in summary.key_figures[2:]] == 2 * [
        (None, "The exports cannot show every exit")
    ]
    [caution] = summary.cautions
    assert caution.startswith("December's turnover and retention are unknown")
    [month] = tables["months"].rows
    assert (month["separations"], month["basis"]) == (None, "Exits unknown")
    assert tables["reasons"].when_empty == "The exports cannot show who left."


def test_exits_that_were_seen_are_shown_although_others_are_unknown():
    figures = figures_of(with_unknown_first_month(make_marts(1)))

    assert figures.headline == {"headcount": 983, "hires": 4, "separations": 20, "vanished": 1}


@pytest.mark.parametrize(
    ("months", "cautions"), [(12, ["Turnover leaves out January 2025"]), (13, [])]
)
def test_a_rolling_rate_names_the_month_that_it_lacks(months, cautions):
    summary = summarise(figures_of(with_unknown_first_month(make_marts(months))))

    assert [each.split(":")[0] for each in summary.cautions] == cautions


@pytest.mark.parametrize(
    ("months", "labels"),
    [
        (14, ["Month", "Year to date", "12 months"]),
        (3, ["Month", "Year to date (partial)", "All on record (partial)"]),
    ],
)
def test_a_period_that_is_not_wholly_known_says_so_in_its_row(months, labels):
    rows = build_tables(figures_of(make_marts(months)))["turnover"].rows

    assert [row["label"] for row in rows] == labels
