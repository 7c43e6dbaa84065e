"""Why people left, which is shown for whole fiscal quarters and the whole company only.

Quarters do not overlap, so subtracting one report from another reveals nobody's reason.
"""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from hr_platform.marts.queries import PublishedMarts
from hr_platform.report.groups import GROUP_CODES
from hr_platform.report.protection import fold, fold_reasons


@dataclass(frozen=True)
class Reasons:
    """One quarter's separations, with small groups folded."""

    # reason_class, reason_name and exits. A hidden label is null.
    separations: pl.DataFrame
    # For one kind of group, since two could be subtracted: the one that names the most. It has
    # name, exits, voluntary_exits and voluntary_rate, and is empty where too few left.
    voluntary_kind: str
    voluntary: pl.DataFrame
    # Separations that reached ADP after the quarter was closed. With their reasons, a report
    # that is written again would differ from the first by just those. It is negative where
    # more have been taken back since the reasons were settled.
    entered_late: int

    def withheld(self) -> "Reasons":
        """Only the number of separations, with no reason or class."""
        unnamed = self.separations.with_columns(
            pl.lit(None, pl.String).alias(each) for each in ("reason_class", "reason_name")
        )
        separations = unnamed.group_by("reason_class", "reason_name").agg(pl.sum("exits"))
        return replace(self, separations=separations, voluntary=self.voluntary.clear())


def gather_reasons(
    marts: PublishedMarts, first: date, last: date, closed_on: date, groups: dict[str, pl.DataFrame]
) -> Reasons:
    """The reasons of the days `first` to `last`, for the exits known by the snapshot `closed_on`.

    `groups` has the quarter's rows of `protected_months`.
    """
    # The vanished must not count towards a group's size, because a reader can subtract them.
    exits = marts.query(
        f"""
        WITH separations AS (
            SELECT *, end_snapshot_date > $closed_on AS is_late,
                row_number() OVER (PARTITION BY person_id ORDER BY end_date) = 1 AS is_first
            FROM fct_employment WHERE end_type = 'separation' AND end_date BETWEEN $first AND $last
        )
        SELECT is_late, {GROUP_CODES}, reason_class, reason_name,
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
    return protect_reasons(exits, groups)


def protect_reasons(exits: pl.DataFrame, groups: dict[str, pl.DataFrame]) -> Reasons:
    """Fold a quarter's `exits` and `leavers` by lateness, groups, class and reason."""
    in_time = exits.remove("is_late")
    separations = fold_reasons(in_time)
    classed = in_time if "voluntary" in separations["reason_class"] else in_time.clear()
    splits = {
        kind: _voluntary(classed.rename({kind: "code"}), months) for kind, months in groups.items()
    }
    # A lone group is the whole company.
    kind = max(splits, key=lambda each: splits[each]["code"].count() * (splits[each].height > 1))
    return Reasons(separations, kind, splits[kind], int(exits.filter("is_late")["exits"].sum()))


def _voluntary(exits: pl.DataFrame, months: pl.DataFrame) -> pl.DataFrame:
    """Every row has five voluntary leavers and five others, or a leaver's class could be told."""
    is_voluntary, code = pl.col("reason_class") == "voluntary", pl.col("code")
    sides = exits.group_by(code).agg(
        voluntary=pl.col("leavers").filter(is_voluntary).sum(),
        others=pl.col("leavers").filter(~is_voluntary).sum(),
    )
    sizes = sides.rows_by_key("code", unique=True)
    folded = fold(sizes, sizes.keys() & set(months["folded"].explode(empty_as_null=False)))
    days = months.unique("month_start")["days_counted"].sum()
    averages = months.group_by(code, "name").agg(average=pl.sum("person_days") / days)
    return (
        exits.with_columns(pl.when(~code.is_in(list(folded))).then(code))
        .group_by(code)
        .agg(pl.sum("exits"), voluntary_exits=pl.col("exits").filter(is_voluntary).sum())
        .filter(code.count() > 0)
        .join(averages, "code", "left")
        .with_columns(voluntary_rate=pl.col("voluntary_exits") / pl.col("average"))
        .sort("voluntary_rate", "code", descending=True, nulls_last=True)
    )
