"""Why people left, which is shown for whole fiscal quarters and the whole company only.

Quarters do not overlap, so subtracting one report from another reveals nobody's reason.
"""

from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.marts.queries import PublishedMarts
from hr_platform.report.protection import fold, fold_reasons


@dataclass(frozen=True)
class Reasons:
    """One quarter's separations, with small groups folded."""

    # reason_class, reason_name and exits. A hidden label is null.
    separations: pl.DataFrame
    # name, voluntary_exits, exits and voluntary_rate. Empty where too few left.
    voluntary_by_department: pl.DataFrame
    # Separations that reached ADP after the quarter was closed. With their reasons, a report
    # that is written again would differ from the first by just those.
    entered_late: int


def gather_reasons(
    marts: PublishedMarts, first: date, last: date, closed_on: date, departments: pl.DataFrame
) -> Reasons:
    """The reasons of the days `first` to `last`, for the exits known by the snapshot `closed_on`.

    `departments` has the quarter's rows of `protected_months`.
    """
    # The vanished must not count towards a group's size, because a reader can subtract them.
    exits = marts.query(
        """
        WITH separations AS (
            SELECT *, end_snapshot_date > $closed_on AS is_late,
                row_number() OVER (PARTITION BY person_id ORDER BY end_date) = 1 AS is_first
            FROM fct_employment WHERE end_type = 'separation' AND end_date BETWEEN $first AND $last
        )
        SELECT is_late, department_code AS code, reason_class, reason_name,
            count(*) AS exits, count(*) FILTER (is_first) AS leavers
        FROM separations AS s
        JOIN (FROM fct_assignment WHERE valid_to BETWEEN $first AND $last) AS a
            ON a.person_id = s.person_id AND a.valid_to = s.end_date
        JOIN (SELECT DISTINCT reason_code, reason_name FROM fct_exit_reason_month)
            USING (reason_code)
        GROUP BY ALL
        """,
        {"first": first, "last": last, "closed_on": closed_on},
    )
    return protect_reasons(exits, departments)


def protect_reasons(exits: pl.DataFrame, departments: pl.DataFrame) -> Reasons:
    """Fold a quarter's `exits` and `leavers` by lateness, department, class and reason."""
    in_time = exits.remove("is_late")
    separations = fold_reasons(in_time)
    is_split = "voluntary" in separations["reason_class"]
    return Reasons(
        separations,
        _voluntary_by_department(in_time if is_split else in_time.clear(), departments),
        int(exits.filter("is_late")["exits"].sum()),
    )


def _voluntary_by_department(exits: pl.DataFrame, departments: pl.DataFrame) -> pl.DataFrame:
    """Every row has five voluntary leavers and five others, or a leaver's class could be told."""
    is_voluntary, code = pl.col("reason_class") == "voluntary", pl.col("code")
    sides = exits.group_by(code).agg(
        voluntary=pl.col("leavers").filter(is_voluntary).sum(),
        others=pl.col("leavers").filter(~is_voluntary).sum(),
    )
    sizes = sides.rows_by_key("code", unique=True)
    folded = fold(sizes, sizes.keys() & set(departments["folded"].explode(empty_as_null=False)))
    days = departments.unique("month_start")["days_counted"].sum()
    averages = departments.group_by(code, "name").agg(average=pl.sum("person_days") / days)
    return (
        exits.with_columns(pl.when(~code.is_in(list(folded))).then(code))
        .group_by(code)
        .agg(pl.sum("exits"), voluntary_exits=pl.col("exits").filter(is_voluntary).sum())
        .filter(code.count() > 0)
        .join(averages, "code", "left")
        .with_columns(voluntary_rate=pl.col("voluntary_exits") / pl.col("average"))
        .sort("voluntary_rate", "code", descending=True, nulls_last=True)
    )
