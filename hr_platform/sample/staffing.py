"""The columns of the simulated positions, and the positions of the first export.

One row is one position. A leader holds a `seat`, and `boss` is the seat that a position reports
to, so a successor inherits the team. `job` is the department whose work it is, which a
reorganisation does not change. `contract` is a contractor's worker category, and `change` is the
reason for the latest change of job. `listed` and `exit_entered` are the days on which a hire and
a termination reach ADP.
"""

from datetime import date

import polars as pl

from hr_platform.sample import company
from hr_platform.sample.draws import RandomDraws, look_up
from hr_platform.sample.org_chart import org_chart

_NO_DATE = pl.lit(None, pl.Date)
NO_HISTORY = {
    "rehired": _NO_DATE,
    "exit": _NO_DATE,
    "exit_entered": _NO_DATE,
    "leave_ends": _NO_DATE,
    "reason": pl.lit(None, pl.String),
    "undated": pl.lit(False),
    "may_return": pl.lit(True),
}
# Staff have no team, and this is their permanent job: only they move, transfer or return.
IS_STAFF = pl.col("seat").is_null() & (pl.col("kind") == "main")
IS_EMPLOYEE = pl.col("contract").is_null()
START = pl.coalesce("rehired", "hired")
_RETIREMENT_AGE = 57


def days(count: pl.Expr) -> pl.Expr:
    return pl.duration(days=count)


def _years(count: pl.Expr) -> pl.Expr:
    return days((count * 365).cast(pl.Int64))


def is_hourly(job: pl.Expr) -> pl.Expr:
    return look_up(job, (each.hourly for each in company.JOBS))


def update(positions: pl.DataFrame, where: pl.Expr, **values: pl.Expr) -> pl.DataFrame:
    """Set columns to `values` in the rows that `where` chooses."""
    marked = positions.with_columns(chosen=where)
    if not marked["chosen"].any():
        return positions
    return marked.with_columns(
        pl.when("chosen").then(value).otherwise(name).alias(name) for name, value in values.items()
    ).drop("chosen")


def newcomer(draws: RandomDraws, hired: pl.Expr) -> dict[str, pl.Expr]:
    """The columns that are settled when somebody joins."""
    youngest = pl.when(pl.col("seat").is_null()).then(19).otherwise(30)
    age = youngest + (58 - youngest) * draws.fraction("age")
    is_contractor = IS_STAFF & draws.chance("contractor", 0.07)
    return NO_HISTORY | {
        "hired": hired,
        "born": hired - _years(age),
        "fte": pl.when(IS_STAFF).then(draws.weighted_choice("fte", company.FTES)).otherwise(1.0),
        "contract": pl.when(is_contractor).then(contractor_category(draws)),
        "change": pl.lit("New Hire"),
    }


def contractor_category(draws: RandomDraws) -> pl.Expr:
    return draws.choice("contract", company.CONTRACTOR_CATEGORIES)


def leaving_reason(draws: RandomDraws, day: pl.Expr) -> pl.Expr:
    codes, _, shares = zip(*company.LEAVING_REASONS, strict=True)
    is_old_enough = pl.col("born") < day - _years(pl.lit(_RETIREMENT_AGE))
    return (
        pl.when(is_old_enough & draws.chance("retirement", 0.7))
        .then(pl.lit(company.RETIRED))
        .otherwise(look_up(draws.weighted("reason", shares), codes))
    )


def initial_positions(count: int, day: date, draws: RandomDraws) -> pl.DataFrame:
    """The first file: the leaders, their teams, and half a year's leavers."""
    tenure = draws.fraction("tenure") * (draws.fraction("more tenure") + 0.06) * 14
    positions = (
        org_chart(count, draws)
        .with_columns(
            person="number",
            job="department",
            kind=pl.lit("main"),
            location=draws.weighted("location", (share for *_, share in company.LOCATIONS)),
            company=draws.weighted("company", company.PAYROLL_COMPANIES.values()),
            grade=draws.weighted("grade", (0.25, 0.45, 0.25, 0.05)),
            listed=pl.lit(day) - _years(tenure) - pl.duration(days=1),
        )
        .with_columns(**newcomer(draws, hired=pl.col("listed")))
    )
    was_promoted = IS_EMPLOYEE & (pl.col("grade") > 0) & draws.chance("promoted", tenure / 10)
    positions = update(positions, was_promoted, change=pl.lit("Promotion"))
    exit_day = pl.lit(day) - days(draws.between("exit", 0, 180))
    has_left = IS_STAFF & draws.chance("left", 0.09) & (exit_day > pl.col("hired"))
    reason = leaving_reason(draws, exit_day)
    return update(positions, has_left, exit=exit_day, exit_entered=exit_day, reason=reason)
