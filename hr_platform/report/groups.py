"""The figures by department, business unit, location and payroll company, small groups folded."""

from dataclasses import replace
from datetime import date

import polars as pl

from hr_platform.marts.cuts import NAMED, Cut, measure, select_rows
from hr_platform.marts.queries import PublishedMarts
from hr_platform.report.protection import SMALLEST_GROUP, Group, Month, fold_months

# By the report's name for each kind of group, its column in fct_person_month.
GROUPS = {
    "department": "department_code",
    "business_unit": "business_unit",
    "location": "location_code",
    "payroll_company": "payroll_company_code",
}
_NOT_GIVEN = "UNDF"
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
    groups = ", ".join(f"('{k}', coalesce({c}, '{_NOT_GIVEN}'))" for k, c in GROUPS.items())
    sizes = marts.query(
        f"""
        WITH cells AS (
            SELECT month_start, {", ".join(GROUPS.values())},
                sum(opening_headcount) AS opening, sum(closing_headcount) AS closing
            FROM ({rows}) GROUP BY ALL
        ),
        pairs AS (
            SELECT month_start, one[1] AS kind, one[2] AS code, other[1] AS other_kind,
                other[2] AS other_code, sum(opening) AS opening, sum(closing) AS closing
            FROM (SELECT *, unnest([{groups}]) AS other
                FROM (SELECT *, unnest([{groups}]) AS one FROM cells))
            GROUP BY ALL
        )
        SELECT month_start, kind, code,
            (sum(opening) FILTER (kind = other_kind))::BIGINT AS opening,
            (sum(closing) FILTER (kind = other_kind))::BIGINT AS closing,
            list([other_kind, other_code]) FILTER (pairs.opening > 0) AS at_opening,
            list([other_kind, other_code]) FILTER (pairs.closing > 0) AS at_close
        FROM pairs GROUP BY ALL ORDER BY month_start
        """,
        parameters,
    ).partition_by("month_start")
    folded = fold_months(map(_as_month, sizes))
    return pl.DataFrame(
        [
            (month["month_start"][0], *group)
            for month, groups in zip(sizes, folded, strict=True)
            for group in groups
        ],
        {"month_start": pl.Date, "kind": pl.String, "code": pl.String},
        orient="row",
    )


def _as_month(sizes: pl.DataFrame) -> Month:
    groups: list[Group] = sizes.select("kind", "code").rows()
    return Month(
        dict(zip(groups, sizes.select("opening", "closing").rows(), strict=True)),
        [
            {
                group: list(map(tuple, others or ()))
                for group, others in zip(groups, sizes[day].to_list(), strict=True)
            }
            for day in ("at_opening", "at_close")
        ],
    )
