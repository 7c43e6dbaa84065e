"""Any measure of fct_person_month, for any months and any part of the workforce.

It only sums and divides, so every definition stays in the dbt project. It protects no small
group: see `report.protection` for that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from hr_platform.errors import UsageError
from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.queries import PublishedMarts

# In `by` or `filters`: the person directly under the cut's leader whose organisation someone is
# in, or without a leader the top of their line. The leader is a team of one.
TEAM = "team_leader_id"
# The measures that `measure` returns, with their titles.
MEASURES = {
    "opening_headcount": "Opening headcount",
    "closing_headcount": "Closing headcount",
    "average_headcount": "Average headcount",
    "fte": "FTE",
    "without_fte": "People without an FTE",
    "hires": "Hires",
    "rehires": "Rehires",
    "appeared": "Appeared",
    "exits": "Exits",
    "separations": "Separations",
    "vanished": "Vanished",
    "voluntary_exits": "Voluntary exits",
    "promotions": "Promotions",
    "turnover_rate": "Turnover",
    "voluntary_rate": "Voluntary turnover",
}
# The attributes whose codes have names, in a mart called dim_ and the same word.
NAMED = {
    f"{kind}_code": kind
    for kind in ("department", "location", "payroll_company", "cost_center", "job_function")
}
_NOT_ATTRIBUTES = {
    *MEASURES,
    *("month_start", "person_id", "person_days", "closing_fte", "closing_annual_pay"),
    "closing_paid_fte",
}


@dataclass(frozen=True)
class Cut:
    """Which rows to add up, and how to group them.

    A leader's organisation is defined month by month, so one month's opening headcount need not
    be the closing one of the month before.
    """

    first_month: date
    last_month: date
    by: Sequence[str] = ()
    monthly: bool = False
    # The values to keep, by attribute. None stands for an empty one.
    filters: Mapping[str, Sequence[object]] = field(default_factory=dict)
    # A person_id. Their organisation includes themselves.
    leader: str | None = None
    # Reads the restricted table, which the marts must have been opened with.
    restricted: bool = False


def attributes(marts: PublishedMarts, *, restricted: bool = False) -> dict[str, pl.DataType]:
    """The columns that a cut may group or filter by, besides `TEAM`, with their types."""
    schema = marts.query(f"FROM {_table(marts, restricted)} LIMIT 0").schema
    return {name: dtype for name, dtype in schema.items() if name not in _NOT_ATTRIBUTES}


def select_rows(marts: PublishedMarts, cut: Cut) -> tuple[str, dict[str, object]]:
    """A SELECT of the person-month rows behind a cut, to build on, and its named parameters."""
    known = [*attributes(marts, restricted=cut.restricted), TEAM]
    if not {*cut.by, *cut.filters} <= set(known):
        raise UsageError(f"There is no such attribute. Choose from {', '.join(known)}.")
    parameters: dict[str, object] = {
        "first_month": cut.first_month.replace(day=1),
        "last_month": cut.last_month.replace(day=1),
    }
    in_span = "month_start BETWEEN $first_month AND $last_month"
    source, conditions = _table(marts, cut.restricted), [in_span]
    lines = f"bridge_reporting_line WHERE {in_span}"
    if cut.leader is not None:
        parameters["leader"] = cut.leader
        members = f"""(
            SELECT month_start, person_id, depth AS leader_depth
            FROM {lines} AND leader_person_id = $leader
        )"""
        source += f" SEMI JOIN {members} USING (month_start, person_id)"
        lines = f"""bridge_reporting_line JOIN {members} USING (month_start, person_id)
            WHERE depth = greatest(leader_depth - 1, 0)"""
    if TEAM in (*cut.by, *cut.filters):
        source += f""" JOIN (
            SELECT month_start, person_id, arg_max(leader_person_id, depth) AS {TEAM}
            FROM {lines} GROUP BY ALL
        ) USING (month_start, person_id)"""
    for number, (name, values) in enumerate(cut.filters.items()):
        bound = {f"filter_{number}_{each}": value for each, value in enumerate(values)}
        parameters |= bound
        matches = " OR ".join(f"{_quoted(name)} IS NOT DISTINCT FROM ${key}" for key in bound)
        conditions.append(f"({matches or 'false'})")
    return f"SELECT * FROM {source} WHERE {' AND '.join(conditions)}", parameters


def measure(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    """A row for each group, or each month and group, with all `MEASURES`.

    A `NAMED` code comes with its name, as `department_name`. What the exports cannot show is
    null. Rates cover the months whose exits are known, and `is_full_period` says whether that is
    every month, each complete. `person_days` over `days_counted` is the average headcount.
    """
    rows, parameters = select_rows(marts, cut)
    by = list(dict.fromkeys(cut.by))
    # Aliases keep a user's attribute apart from a column of this query that has its name.
    keys = "".join(f"{_quoted(name)} AS key_{number}, " for number, name in enumerate(by))
    aliases = "".join(f"key_{number}, " for number in range(len(by)))
    shown = ["period AS month_start"] if cut.monthly else []
    joins = ""
    for number, name in enumerate(by):
        shown.append(f"key_{number} AS {_quoted(name)}")
        if kind := NAMED.get(name):
            shown.append(f"{kind}_name")
            joins += f" LEFT JOIN dim_{kind} ON dim_{kind}.{name} = key_{number}"
    span = "1" if cut.monthly else "datediff('month', $first_month, $last_month) + 1"
    return marts.query(
        f"""
        WITH months AS (
            SELECT *, {"month_start" if cut.monthly else "$first_month"} AS period
            FROM dim_month WHERE month_start BETWEEN $first_month AND $last_month
        ),
        periods AS (
            SELECT period, min(month_start) AS opens, max(month_start) AS closes,
                sum(days_counted)::BIGINT AS days_counted,
                sum(days_counted) FILTER (exits_known) AS known_days,
                bool_or(voluntary_exits_known) AS is_classified,
                bool_and(exits_known AND is_complete) AND count(*) = {span} AS is_full_period
            FROM months GROUP BY period
        ),
        cells AS (
            SELECT month_start, {keys}
                sum(COLUMNS(['opening_headcount', 'closing_headcount', 'hires', 'rehires',
                    'appeared', 'separations', 'vanished', 'voluntary_exits', 'promotions',
                    'person_days', 'closing_fte'])),
                sum(closing_headcount) FILTER (closing_fte IS NULL) AS without_fte
            FROM ({rows}) GROUP BY ALL
        ),
        sums AS (
            SELECT period, {aliases}
                sum(opening_headcount) FILTER (month_start = opens) AS opening,
                sum(closing_headcount) FILTER (month_start = closes) AS closing,
                sum(closing_fte) FILTER (month_start = closes) AS fte,
                sum(without_fte) FILTER (month_start = closes) AS without_fte,
                sum(COLUMNS(['hires', 'rehires', 'appeared', 'separations', 'vanished',
                    'voluntary_exits', 'promotions', 'person_days'])),
                sum(separations + vanished) AS exits,
                sum(separations + vanished) FILTER (exits_known) AS known_exits,
                sum(voluntary_exits) FILTER (exits_known) AS known_voluntary,
                nullif(sum(person_days) FILTER (exits_known), 0) AS known_person_days
            FROM cells JOIN months USING (month_start) JOIN periods USING (period) GROUP BY ALL
        )
        SELECT {"".join(f"{each}, " for each in shown)}
            {_count("opening")} AS opening_headcount,
            {_count("closing")} AS closing_headcount,
            {_count("person_days")} / days_counted AS average_headcount,
            fte::DOUBLE AS fte,
            {_count("without_fte")} AS without_fte,
            {", ".join(f"{_count(name)} AS {name}" for name in ("hires", "rehires", "appeared"))},
            {", ".join(map(_exits_seen, ("exits", "separations", "vanished")))},
            CASE WHEN is_classified THEN {_count("voluntary_exits")} END AS voluntary_exits,
            -- Without any promotion on record, the exports give no reasons for a change of job.
            CASE WHEN EXISTS (FROM fct_workforce_event WHERE event_type = 'promotion')
                THEN {_count("promotions")} END AS promotions,
            known_exits * known_days / known_person_days AS turnover_rate,
            CASE WHEN is_classified THEN known_voluntary * known_days / known_person_days END
                AS voluntary_rate,
            {_count("person_days")} AS person_days, days_counted, is_full_period
        FROM periods {"" if by else "LEFT"} JOIN sums USING (period) {joins}
        ORDER BY {", ".join(["period", *(f"key_{number}" for number in range(len(by)))])}
        """,
        parameters,
    )


def _table(marts: PublishedMarts, restricted: bool) -> str:
    if restricted and RESTRICTED_MART not in marts.names:
        raise UsageError("No restricted attribute is available. List one in hr.toml, then load.")
    return RESTRICTED_MART if restricted else "fct_person_month"


def _count(column: str) -> str:
    return f"coalesce(sums.{column}, 0)::BIGINT"


def _exits_seen(column: str) -> str:
    """SQL for a count of exits. Where exits are not known, it is null unless some were seen."""
    return f"CASE WHEN known_days > 0 OR sums.{column} > 0 THEN {_count(column)} END AS {column}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
