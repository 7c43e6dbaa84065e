"""Small marts with known numbers, for tests that need no dbt."""

from datetime import date

import polars as pl

from hr_platform.report.figures import gather_figures

HOSTILE = "=1+1</script>"
DECEMBER = date(2025, 12, 1)
# Reason, class and exits, all in December.
REASONS = (
    ("Another job", "voluntary", 9),
    ("Moved away", "voluntary", 3),
    ("Study", "voluntary", 2),
    ("Performance", "involuntary", 6),
)


def make_marts(months=14, departments=("Sales", "Legal"), reasons=REASONS, vanished=1):
    """A company of 1,000 that hires 4 people a month, and loses people in December 2025 only."""
    starts = pl.date_range(date(2000, 1, 1), DECEMBER, "1mo", eager=True).tail(months)
    separations = sum(exits for *_, exits in reasons)
    in_december = (pl.col("month_start") == DECEMBER).cast(pl.Int64)
    exits = in_december * (separations + vanished)
    workforce = (
        pl.DataFrame({"month_start": starts})
        .with_columns(opening_headcount=1000 + 4 * pl.int_range(months))
        .with_columns(
            hires=4,
            rehires=1,
            appeared=0,
            separations=in_december * separations,
            vanished=in_december * vanished,
            closing_headcount=pl.col("opening_headcount") + 4 - exits,
            average_headcount=1000.0,
            turnover_rate=exits / 1000,
            retention_rate=1 - exits / 1000,
            is_complete=True,
            is_reconstructed=False,
            exits_known=True,
        )
        .with_columns(first_reported_headcount="closing_headcount")
    )
    groups = pl.DataFrame({"group_code": list(map(str, range(len(departments))))}).with_columns(
        group_name=pl.Series(departments), group_type=pl.lit("department"), moves_in=0, moves_out=0
    )
    lengths = {"month": 1, "quarter_to_date": 3, "year_to_date": 12, "rolling_12_months": 12}
    periods = pl.DataFrame({"period_type": list(lengths), "length": list(lengths.values())})
    covered = (pl.col("index") + 1).clip(upper_bound="length")

    def rate(kind):
        return in_december * sum(exits for _, of, exits in reasons if of == kind) / 1000

    return {
        "fct_workforce_month": workforce,
        "fct_workforce_group_month": workforce.join(groups, how="cross"),
        "fct_turnover": workforce.with_row_index()
        .join(periods, how="cross")
        .with_columns(
            months_covered=covered,
            period_start=pl.col("month_start").dt.offset_by(pl.format("-{}mo", covered - 1)),
            exits=exits,
            is_full_period=covered == pl.col("length"),
            voluntary_rate=rate("voluntary"),
            involuntary_rate=rate("involuntary"),
        ),
        "fct_exit_reason_month": _frame(
            "month_start exit_type reason_name reason_class exits leavers",
            *((DECEMBER, "separation", name, kind, n, n) for name, kind, n in reasons),
            *[(DECEMBER, "vanished", "Not given", "unclassified", vanished, vanished)]
            * bool(vanished),
        ),
        "fct_tenure_month": _frame(
            "month_start band_order tenure_band headcount",
            (DECEMBER, 2, "1 to 2 years", 900),
            (DECEMBER, 1, "Under 1 year", 135),
        ),
        "fct_early_attrition_month": _frame(
            "month_start hires_observed early_exits early_attrition_rate", (DECEMBER, 0, 0, None)
        ),
        "fct_span_of_control_month": _frame(
            "month_start direct_reports managers",
            *((DECEMBER, reports, 2) for reports in (40, 3, 4, 6)),
        ),
        "fct_restatement_month": _frame("month_start cause people headcount_change"),
        "fct_fix_count": _frame("problem positions", ("vanished", vanished), ("manager_left", 0)),
        "dim_snapshot": pl.DataFrame({"snapshot_date": starts.dt.month_end()}).with_columns(
            position_rows=1100, file_name=pl.lit("for Ada Larkfold.csv"), checksum=pl.lit("ab" * 32)
        ),
    }


def with_unknown_first_month(marts):
    """The marts as they are when the first snapshot lists no leavers."""
    first = marts["fct_workforce_month"]["month_start"].min()
    is_later = pl.col("month_start") > first
    for name in ("fct_workforce_month", "fct_workforce_group_month", "fct_turnover"):
        marts[name] = marts[name].with_columns(
            pl.when(is_later).then(pl.col("^.*_rate$")), exits_known=is_later
        )
    marts["fct_turnover"] = marts["fct_turnover"].with_columns(pl.col("is_full_period") & is_later)
    return marts


def _frame(columns, *rows):
    return pl.DataFrame(list(rows), columns.split(), orient="row")


def figures_of(marts, month=None):
    return gather_figures(marts.__getitem__, month)


def change_month(marts, month, **values):
    marts["fct_workforce_month"] = marts["fct_workforce_month"].with_columns(
        pl.when(month_start=month).then(value).otherwise(name).alias(name)
        for name, value in values.items()
    )
