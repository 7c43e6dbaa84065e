"""The figures by department, business unit, location and payroll company, small groups folded."""

from collections import Counter
from dataclasses import replace
from datetime import date

import polars as pl

from hr_platform.marts.cuts import NAMED, Cut, measure, select_rows
from hr_platform.marts.queries import PublishedMarts
from hr_platform.report.protection import SMALLEST_GROUP, Cell, Month, fold_months

# By the report's name for each kind of group, its column in fct_person_month.
GROUPS = {
    "department": "department_code",
    "business_unit": "business_unit",
    "location": "location_code",
    "payroll_company": "payroll_company_code",
}
_NOT_GIVEN = "UNDF"
# For a SELECT: each of those columns under its kind's name, never null.
GROUP_CODES = ", ".join(
    f"coalesce({code}, '{_NOT_GIVEN}') AS {kind}" for kind, code in GROUPS.items()
)
_COUNTS = (
    *("opening_headcount", "closing_headcount", "hires", "appeared", "exits", "promotions"),
    *("fte", "without_fte", "person_days"),
)
_MONTH, _CODE = pl.col("month_start"), pl.col("code")


def protected_months(marts: PublishedMarts, span: Cut) -> dict[str, pl.DataFrame]:
    """For each kind of group, a row for each group and month of `span`, which has no filters.

    A month's folded groups share one row, whose `code` and `name` are null, and `folded` lists
    their codes. Any sum of these rows may be shown.
    """
    folded = _folded_groups(marts, span)
    tables = {}
    for kind, column in GROUPS.items():
        cells = measure(marts, replace(span, by=[column], monthly=True)).with_columns(
            code=pl.col(column).fill_null(_NOT_GIVEN),
            name=pl.col(f"{kind}_name" if column in NAMED else column).fill_null("Not given"),
        )
        is_shown = pl.col("kind").is_null()
        tables[kind] = (
            cells.join(folded.filter(kind=kind), ["month_start", "code"], "left")
            .with_columns(pl.when(is_shown).then(pl.col("code", "name")), folded=_CODE)
            .group_by(_MONTH, "code", "name", "days_counted")
            .agg(*map(_sum, _COUNTS), pl.col("folded").filter(~is_shown))
        )
    return tables


def group_figures(months: pl.DataFrame, first: date, last: date) -> pl.DataFrame:
    """From one table of `protected_months`: the `last` month, and the period up to it.

    A group's `period_` figures leave its `months_folded` in the remainder, since counting them
    would give those months away.
    """
    months = months.filter(_MONTH.is_between(first, last))
    now = months.filter(month_start=last)
    days = months.unique("month_start")["days_counted"].sum()
    folded = (
        months.select("month_start", "days_counted", code="folded")
        .explode("code", empty_as_null=False)
        .group_by("code")
        .agg(
            months_folded=pl.len(),
            days_folded=pl.sum("days_counted"),
            is_folded=_MONTH.eq(last).any(),
        )
    )
    hidden = _CODE.is_in(folded.filter("is_folded")["code"].implode())
    period_days = days - pl.col("days_folded").fill_null(0)
    counts = [name for name in _COUNTS if name != "fte" and now[name].count()]
    groups = (
        months.with_columns(pl.when(~hidden).then(pl.col("code", "name")))
        .group_by("code", "name")
        .agg(period_exits=_sum("exits"), period_person_days=pl.sum("person_days"))
        .join(now.drop("name"), "code", "left", nulls_equal=True)
        .join(folded, "code", "left")
        .with_columns(pl.col(counts).fill_null(0))
        .filter(_MONTH.is_not_null() | (pl.col("period_exits") > 0))
        .with_columns(
            average_headcount=pl.col("person_days") / pl.col("days_counted"),
            period_average=pl.col("period_person_days") / period_days,
            change=pl.col("closing_headcount") - pl.col("opening_headcount"),
        )
    )
    with_fte = pl.col("closing_headcount") - pl.col("without_fte")
    return groups.select(
        *("code", "name", "opening_headcount", "hires", "appeared", "exits", "closing_headcount"),
        *("change", "promotions", "without_fte", "average_headcount", "period_exits"),
        "months_folded",
        # One group's FTE is the total less the others', so it is all or none.
        fte=pl.when(~with_fte.is_between(1, SMALLEST_GROUP - 1).any()).then("fte"),
        net_moves=pl.col("change") - pl.sum_horizontal("hires", "appeared", -pl.col("exits")),
        turnover_rate=_rate("exits", "average_headcount"),
        period_rate=_rate("period_exits", "period_average"),
    ).sort(_CODE.is_null(), -pl.col("period_exits"), -pl.col("closing_headcount"), "name", _CODE)


def last_weekday(month: pl.Expr) -> pl.Expr:
    """The day from which a snapshot closes the month."""
    return month.dt.month_end().dt.add_business_days(0, roll="backward")


def _sum(column: str) -> pl.Expr:
    """A sum that stays unknown where every part is."""
    return pl.when(pl.col(column).count() > 0).then(pl.sum(column)).alias(column)


def _rate(exits: str, average: str) -> pl.Expr:
    return pl.when(pl.col(average) >= SMALLEST_GROUP).then(pl.col(exits) / pl.col(average))


def _folded_groups(marts: PublishedMarts, span: Cut) -> pl.DataFrame:
    """The month, kind and code of each folded group.

    It begins with the oldest month, so that every report folds a given month alike.
    """
    rows, parameters = select_rows(marts, replace(span, first_month=date.min))
    cells = marts.query(
        f"""
        SELECT month_start, {GROUP_CODES},
            sum(opening_headcount)::BIGINT AS opening, sum(closing_headcount)::BIGINT AS closing,
            sum(separations + vanished)::BIGINT AS exits
        FROM ({rows}) GROUP BY ALL ORDER BY month_start
        """,
        parameters,
    )
    # Each hire and exit that a snapshot after its date still lacked, by the last such snapshot.
    late = marts.query(
        f"""
        WITH entries AS (
            SELECT person_id, start_date AS day, start_snapshot_date AS snapshot_date, 1 AS change
            FROM fct_employment
            UNION ALL
            SELECT person_id, end_date, end_snapshot_date, -1 FROM fct_employment
        )
        SELECT month_start, previous_snapshot_date AS lacked_on, {GROUP_CODES},
            sum(change)::BIGINT AS change, count(*) FILTER (change < 0) AS exits
        FROM entries
        JOIN dim_snapshot USING (snapshot_date)
        JOIN (FROM ({rows}) WHERE hires + appeared + separations + vanished > 0) AS moved
            ON moved.person_id = entries.person_id AND month_start = date_trunc('month', day)
        WHERE previous_snapshot_date >= last_day(day) - 2
            AND CASE change WHEN 1 THEN hires + appeared ELSE separations + vanished END > 0
        GROUP BY ALL
        """,
        parameters,
    )
    months = cells.partition_by("month_start")
    folded = fold_months(_as_month(month, late) for month in months)
    return pl.DataFrame(
        [
            (month["month_start"][0], *group)
            for month, groups in zip(months, folded, strict=True)
            for group in groups
        ],
        {"month_start": pl.Date, "kind": pl.String, "code": pl.String},
        orient="row",
    )


def _as_month(cells: pl.DataFrame, late: pl.DataFrame) -> Month:
    """A month's counts as now known and, less the `late` entries, as first reported."""
    month = cells["month_start"][0]
    unknown = late.filter(pl.col("lacked_on") >= last_weekday(pl.lit(month)), month >= _MONTH)
    opening, closing = _by_cell(cells, "opening"), _by_cell(cells, "closing")
    first_opening, first_closing = opening.copy(), closing.copy()
    first_opening.subtract(_by_cell(unknown.filter(month > _MONTH), "change"))
    first_closing.subtract(_by_cell(unknown, "change"))
    first_exits = _by_cell(cells, "exits") - _by_cell(unknown.filter(month_start=month), "exits")
    return Month(opening, closing, first_opening, first_closing, first_exits)


def _by_cell(rows: pl.DataFrame, count: str) -> Counter[Cell]:
    people = Counter[Cell]()
    for *codes, number in rows.select(*GROUPS, count).iter_rows():
        people[tuple(zip(GROUPS, codes, strict=True))] += number
    return people
