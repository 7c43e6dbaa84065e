"""Selects from gold exactly the people behind a figure, with no name or restricted attribute."""

from dataclasses import replace

import polars as pl

from hr_platform.errors import PlatformError
from hr_platform.lists.kinds import ListKind
from hr_platform.marts.cuts import NAMED, Cut, attributes, select_rows
from hr_platform.marts.queries import PublishedMarts
from hr_platform.readers.ids import has_id
from hr_platform.report.presentation import PROBLEMS, RESTATEMENT_CAUSES

CORRECTIONS = {
    "vanished": "Enter the Termination Date and its reason. If they still work here, find out why "
    "the export leaves them out.",
    "undated_termination": "Enter a Termination Date on or after the start, or correct the status.",
    "no_start_date": "Enter the Hire Date.",
    "start_moved": "If they left and came back, enter the termination. If not, restore the "
    "earlier start date.",
    "unknown_status": "Set the Position Status to Active, Leave, Terminated, Retired or Deceased.",
    "manager_left": "Set Reports To to their present manager.",
    "manager_missing": "Correct Reports To, or add the manager's position to the export.",
    "reports_to_self": "Set Reports To to their manager, or clear it if they have none.",
    "reporting_loop": "Follow Reports To upwards from here, and correct the one that leads back.",
    "unusual_email_domain": "Replace the Work Email with their company address.",
}
_JOB = [
    *("department_code", "location_code", "payroll_company_code"),
    *("job_title", "manager_person_id"),
]
_WHO = ["month_start", "person_id", "position_id"]


def list_people(marts: PublishedMarts, kind: ListKind, cut: Cut) -> pl.DataFrame:
    """One list, which begins with month_start, person_id and position_id.

    The roster is that of the cut's last month. The fix list is the newest snapshot's, whatever
    the months. It and the restatements take the cut's leader, and no filter.
    """
    return _with_code_names(marts, _LISTS[kind](marts, cut))


def find_leader(marts: PublishedMarts, associate_id: str) -> str:
    """The person_id of an Associate ID, however it was typed."""
    known = marts.query("SELECT DISTINCT leader_person_id FROM bridge_reporting_line")
    found = known.filter(has_id(pl.first(), [associate_id])).to_series().to_list()
    if (exact := associate_id.strip()) in found:
        return exact
    if len(found) > 1:
        raise PlatformError("Several people have that Associate ID. Spell it exactly as ADP does.")
    if not found:
        raise PlatformError(
            "Nobody in these figures has that Associate ID. Find it in the column person_id of "
            "`hr-platform list roster --names --out roster.xlsx`."
        )
    return found[0]


def _roster(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    rows, parameters = select_rows(marts, replace(cut, first_month=cut.last_month))
    people = marts.query(
        f"""
        SELECT month_start, person_id, position_id, start_date, service_start_date, fte
        FROM (SELECT month_start, person_id FROM ({rows}) WHERE closing_headcount = 1)
        JOIN dim_month USING (month_start)
        JOIN fct_assignment USING (person_id)
        JOIN fct_employment USING (person_id, employment_number)
        WHERE valid_from <= closing_day AND closing_day < valid_to
        ORDER BY person_id
        """,
        parameters,
    )
    # These come from the open table, also where the cut reads the restricted one.
    jobs = marts.query(
        "FROM fct_person_month WHERE month_start = ? AND closing_headcount = 1",
        [parameters["last_month"]],
    ).select("person_id", *attributes(marts))
    return people.with_columns(pl.col("fte").cast(pl.Float64)).join(
        jobs, "person_id", suffix="_attribute", maintain_order="left"
    )


def _hires(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    events = _events(marts, cut, ["hire", "rehire"], "hires > 0")
    return events.select(*_WHO, pl.col("event_date").alias("start_date"), "start_type", *_JOB)


def _leavers(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    events = _events(marts, cut, ["separation", "vanished"], "separations + vanished > 0")
    reasons = marts.query("SELECT DISTINCT reason_code, reason_name FROM fct_exit_reason_month")
    return events.join(reasons, "reason_code", "left", maintain_order="left").select(
        *_WHO,
        pl.col("event_date").alias("exit_date"),
        pl.col("event_type").alias("exit_type"),
        *("reason_code", "reason_name", "reason_class", "start_date"),
        *_JOB,
    )


def _moves(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    changes = (name for each in _JOB for name in (f"previous_{each}", each))
    events = _events(marts, cut, ["move"], "true")
    return events.select(*_WHO, pl.col("event_date").alias("move_date"), *changes)


def _events(marts: PublishedMarts, cut: Cut, types: list[str], counted: str) -> pl.DataFrame:
    """The events that belong to those of the cut's rows which meet the condition `counted`."""
    rows, parameters = select_rows(marts, cut)
    same = " AND ".join(f"e.{each} IS NOT DISTINCT FROM r.{each}" for each in _JOB)
    return marts.query(
        f"""
        SELECT e.*, start_date, start_type, reason_code, reason_class
        FROM fct_workforce_event AS e
        JOIN fct_employment USING (person_id, employment_number)
        SEMI JOIN (FROM ({rows}) WHERE {counted}) AS r
            ON e.month_start = r.month_start AND e.person_id = r.person_id AND {same}
        WHERE list_contains($types, event_type)
        ORDER BY event_date, e.person_id
        """,
        parameters | {"types": types},
    )


def _restatements(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    rows = marts.query(
        "FROM fct_restatement WHERE month_start BETWEEN ? AND ? ORDER BY month_start, person_id",
        [cut.first_month.replace(day=1), cut.last_month],
    )
    return _last_under(marts, rows, cut.leader).select(
        *_WHO,
        "headcount_change",
        "cause",
        pl.col("cause").replace(RESTATEMENT_CAUSES).alias("what_happened"),
        "reporting_snapshot_date",
    )


def _fixes(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    rows = marts.query(
        "SELECT (SELECT max(month_start) FROM dim_month) AS month_start, * FROM fct_fix_list "
        "ORDER BY problem, person_id, position_id, snapshot_date"
    )
    return _last_under(marts, rows, cut.leader).select(
        *_WHO,
        "problem",
        pl.col("problem").replace(PROBLEMS).alias("what_is_wrong"),
        pl.col("problem").replace(CORRECTIONS).alias("what_to_do_in_adp"),
        "snapshot_date",
    )


def _last_under(marts: PublishedMarts, rows: pl.DataFrame, leader: str | None) -> pl.DataFrame:
    """The rows of those whose last reporting line up to the row's month passes through `leader`.

    A leaver has no line in the month itself.
    """
    if leader is None:
        return rows
    lines = marts.query(
        "SELECT person_id, month_start, bool_or(leader_person_id = $leader) AS is_under "
        "FROM bridge_reporting_line WHERE person_id IN (SELECT unnest($people::VARCHAR[])) "
        "GROUP BY ALL ORDER BY month_start",
        {"leader": leader, "people": rows["person_id"].unique().to_list()},
    )
    placed = rows.join_asof(lines, on="month_start", by="person_id", check_sortedness=False)
    return placed.filter("is_under")


def _with_code_names(marts: PublishedMarts, rows: pl.DataFrame) -> pl.DataFrame:
    """Put each code's name after it. A payroll company has only its code."""
    columns = []
    for column in rows.columns:
        columns.append(pl.col(column))
        kind = NAMED.get(column.removeprefix("previous_"))
        name = f"{column.removesuffix('_code')}_name"
        if kind and kind != "payroll_company" and name not in rows.columns:
            codes, names = marts.read(f"dim_{kind}").iter_columns()
            named = pl.col(column).replace_strict(codes, names, default=None)
            columns.append(named.cast(pl.String).alias(name))
    return rows.select(columns)


_LISTS = {
    ListKind.ROSTER: _roster,
    ListKind.HIRES: _hires,
    ListKind.LEAVERS: _leavers,
    ListKind.MOVES: _moves,
    ListKind.RESTATEMENTS: _restatements,
    ListKind.FIXES: _fixes,
}
