"""The people behind any measure of a cut."""

import polars as pl

from hr_platform.marts.cuts import Cut, select_rows
from hr_platform.marts.queries import PublishedMarts

_AT_CLOSE = "month_start = $last_month"
_KNOWN = "month_start IN (SELECT month_start FROM dim_month WHERE exits_known)"
_EXITS = "separations + vanished"
# What each row adds to a measure, and the rows that can add anything.
_AMOUNTS = {
    "opening_headcount": ("opening_headcount", "month_start = $first_month"),
    "closing_headcount": ("closing_headcount", _AT_CLOSE),
    "average_headcount": ("person_days", "true"),
    "fte": ("closing_fte::DOUBLE", _AT_CLOSE),
    "without_fte": ("closing_headcount", f"{_AT_CLOSE} AND closing_fte IS NULL"),
    "exits": (_EXITS, "true"),
    "turnover_rate": (_EXITS, _KNOWN),
    "voluntary_rate": ("voluntary_exits", _KNOWN),
}
_STARTS = {"hires", "rehires", "appeared"}
_ENDS = {"exits", "separations", "vanished", "voluntary_exits", "turnover_rate", "voluntary_rate"}


def people_behind(marts: PublishedMarts, cut: Cut, measure: str) -> pl.DataFrame:
    """Who makes up one of `MEASURES`, with their job and the `amount` that they add to it.

    The amounts of a count add up to it. Those of a rate are its exits, and those of the average
    headcount are days. A start or an exit has a row of its own, with its date.
    """
    rows, parameters = select_rows(marts, cut)
    amount, condition = _AMOUNTS.get(measure, (measure, "true"))
    is_event = measure in {*_STARTS, *_ENDS, "promotions"}
    shown, joined = ["month_start"] if is_event else [], ""
    if measure in _STARTS:
        shown = ["start_date"]
        joined = """LEFT JOIN (
            SELECT person_id, date_trunc('month', start_date)::DATE AS month_start,
                max(start_date) AS start_date
            FROM fct_employment GROUP BY ALL
        ) USING (person_id, month_start)"""
    elif measure in _ENDS:
        shown = ["exit_date", "reason"]
        joined = """LEFT JOIN (
            SELECT person_id, date_trunc('month', end_date)::DATE AS month_start,
                max(end_date) AS exit_date, arg_max(reason_name, end_date) AS reason
            FROM fct_employment
            LEFT JOIN (SELECT DISTINCT reason_code, reason_name FROM fct_exit_reason_month)
                USING (reason_code)
            GROUP BY ALL
        ) USING (person_id, month_start)"""
    return marts.query(
        f"""
        WITH counted AS (
            SELECT person_id, max(month_start) AS month_start, sum({amount})::DOUBLE AS amount,
                arg_max(job_title, month_start) AS job_title,
                arg_max(department_code, month_start) AS department_code,
                arg_max(location_code, month_start) AS location_code
            FROM ({rows}) WHERE {condition} AND {amount} > 0
            GROUP BY person_id {", month_start" if is_event else ""}
        )
        SELECT person_id, job_title, department_name AS department, location_name AS location,
            {"".join(f"{each}, " for each in shown)} amount
        FROM counted {joined}
        LEFT JOIN dim_department USING (department_code)
        LEFT JOIN dim_location USING (location_code)
        ORDER BY {f"{shown[0]} DESC, " if shown else ""} person_id
        """,
        parameters,
    )
