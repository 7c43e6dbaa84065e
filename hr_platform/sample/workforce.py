"""The invented company's positions, and what happens to them between two snapshots.

One row is one position. A manager holds a `seat`, and `boss` is the seat that a position reports
to, so a successor inherits the team. `listed` and `exit_entered` are the days on which a hire and
a termination reach ADP.
"""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from hr_platform.sample import company
from hr_platform.sample.dice import Dice, look_up

LAST_DAY = date(2025, 12, 31)
TEAM_SIZE = 7
CHIEF_SEAT = 0

_NO_DATE = pl.lit(None, pl.Date)
_NO_HISTORY = {
    "rehired": _NO_DATE,
    "exit": _NO_DATE,
    "exit_entered": _NO_DATE,
    "leave_ends": _NO_DATE,
    "reason": pl.lit(None, pl.String),
    "undated": pl.lit(False),
}
# Staff are the people with no team and one permanent job: only they move, transfer or return.
_IS_STAFF = pl.col("seat").is_null() & (pl.col("kind") == "main")
START = pl.coalesce("rehired", "hired")


def _days(count: pl.Expr) -> pl.Expr:
    return pl.duration(days=count)


def _change(positions: pl.DataFrame, where: pl.Expr, **values: pl.Expr) -> pl.DataFrame:
    marked = positions.with_columns(chosen=where)
    if not marked["chosen"].any():
        return positions
    return marked.with_columns(
        pl.when("chosen").then(value).otherwise(name).alias(name) for name, value in values.items()
    ).drop("chosen")


def _reason(dice: Dice) -> pl.Expr:
    codes, _, shares = zip(*company.LEAVING_REASONS, strict=True)
    return look_up(dice.weighted("reason", shares), codes)


def _founding_positions(count: int, day: date, dice: Dice) -> pl.DataFrame:
    """The first file: a tree of managers, their teams, and half a year's leavers."""
    number, department = pl.col("number"), pl.col("department")
    rank, is_chief = pl.col("rank"), number == 1
    departments = len(company.DEPARTMENTS)
    # Each department is a tree of its own, whose head reports to the chief executive.
    parent = (rank - 1) // TEAM_SIZE
    has_team = rank * TEAM_SIZE + 1 < pl.len().over("department")
    years = dice.fraction("tenure") * (dice.fraction("more tenure") + 0.06) * 14
    positions = (
        pl.select(number=pl.int_range(1, count + 1))
        .with_columns(
            department=dice.weighted("department", (d.share for d in company.DEPARTMENTS))
        )
        .with_columns(rank=(~is_chief).cum_sum().over("department").cast(pl.Int64) - 1)
        .select(
            number,
            department,
            person=number,
            kind=pl.lit("main"),
            seat=pl.when(is_chief)
            .then(CHIEF_SEAT)
            .when(has_team)
            .then(rank * departments + department + 1),
            boss=pl.when(rank > 0)
            .then(parent * departments + department + 1)
            .when(~is_chief)
            .then(CHIEF_SEAT),
            location=dice.weighted("location", (share for *_, share in company.LOCATIONS)),
            company=dice.weighted("company", company.PAYROLL_COMPANIES.values()),
            grade=dice.weighted("grade", (0.25, 0.45, 0.25, 0.05)),
            hired=pl.lit(day) - _days((years * 365).cast(pl.Int64) + 1),
            **_NO_HISTORY,
        )
        .with_columns(listed="hired")
    )
    exit_day = pl.lit(day) - _days(dice.between("exit", 0, 180))
    has_left = _IS_STAFF & dice.chance("left", 0.09) & (exit_day > pl.col("hired"))
    return _change(positions, has_left, exit=exit_day, exit_entered=exit_day, reason=_reason(dice))


class Workforce:
    def __init__(self, positions: int, day: date, seed: int) -> None:
        self.day = day
        self.positions = _founding_positions(positions, day, Dice(str(seed)))
        self._seed = seed
        self._founders = self._last_number = positions

    def advance(self, day: date) -> None:
        """Live through the days after the last snapshot, up to and including `day`."""
        period = _Period(self.day, day, Dice(f"{self._seed}/{day}"))
        positions = period.change_jobs(period.rehire(self.positions))
        positions, transferred = period.transfer(positions)
        positions, successors = period.leave(positions)
        # Growth is steady, not compound, so that a long history stays a sensible size.
        growth = 0.07 * self._founders / positions["exit"].null_count()
        openings = [transferred, successors, *period.openings(positions, growth)]
        added = pl.concat(openings).filter(pl.col("hired") <= LAST_DAY)
        added = added.with_columns(
            number=pl.int_range(pl.len()) + self._last_number + 1
        ).with_columns(person=pl.coalesce("person", "number"))
        self._last_number += added.height
        self.positions = pl.concat([period.forget(positions), added], rechunk=True)
        self.day = day


class _Period:
    """The events between two snapshots. Every rate is by the year."""

    def __init__(self, previous: date, day: date, dice: Dice) -> None:
        self.previous, self.day, self.dice = previous, day, dice
        self.length = (day - previous).days
        self.years = self.length / 365
        # Whoever started late enough to be missing from the last file is left in peace.
        self.settled = (
            pl.col("exit").is_null() & (previous > START) & (pl.col("listed") <= previous)
        )

    def _befalls_staff(self, event: str, rate: float) -> pl.Expr:
        return self.settled & _IS_STAFF & self.dice.chance(event, rate * self.years)

    def _some_day(self, event: str) -> pl.Expr:
        by_person = replace(self.dice, key="person")
        return pl.lit(self.previous) + _days(by_person.between(f"{event} day", 1, self.length))

    def _lateness(self, event: str, usual: pl.Expr) -> pl.Expr:
        late = self.dice.chance(f"late {event}", 0.16)
        return _days(pl.when(late).then(self.dice.between("days late", 4, 28)).otherwise(usual))

    def _hires(self, like: pl.DataFrame, start: pl.Expr) -> pl.DataFrame:
        """New people, each for a job like one of these."""
        notice = self.dice.between("notice", -21, 0)
        return like.with_columns(
            person=pl.lit(None, pl.Int64),
            hired=start,
            listed=start + self._lateness("hire", notice),
            grade=self.dice.weighted("starting grade", (0.4, 0.45, 0.15)),
            **_NO_HISTORY,
        )

    def rehire(self, positions: pl.DataFrame) -> pl.DataFrame:
        returns = (
            _IS_STAFF
            & pl.col("reason").is_in(company.VOLUNTARY_REASONS)
            & (pl.col("exit") < self.previous - timedelta(days=45))
            & pl.col("rehired").is_null()
            & self.dice.chance("rehire", 0.07 * self.years)
        )
        return _change(positions, returns, **_NO_HISTORY | {"rehired": self._some_day("rehire")})

    def change_jobs(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Moves between departments, promotions and leave."""
        teams = positions.filter(_IS_STAFF).select("department", "boss")
        if teams.is_empty():
            return positions
        team = self.dice.between("team", 0, teams.height - 1)
        new_team = {name: pl.lit(teams[name]).gather(team) for name in teams.columns}
        positions = _change(positions, self._befalls_staff("move", 0.07), **new_team)
        next_grade = (pl.col("grade") + 1).clip(upper_bound=len(company.GRADES) - 1)
        positions = _change(positions, self._befalls_staff("promotion", 0.1), grade=next_grade)
        back = pl.lit(self.day) + _days(self.dice.between("leave length", 20, 120))
        return _change(positions, self._befalls_staff("leave", 0.07), leave_ends=back)

    def transfer(self, positions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """End positions in one payroll company, and give the ones that follow in the next."""
        moves, day = self._befalls_staff("transfer", 0.025), self._some_day("transfer")
        following = positions.filter(moves).with_columns(
            company=(pl.col("company") + 1) % len(company.PAYROLL_COMPANIES),
            hired=day,
            listed=day,
            **_NO_HISTORY,
        )
        reason = pl.lit(company.TRANSFERRED)
        return _change(positions, moves, exit=day, exit_entered=day, reason=reason), following

    def leave(self, positions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Let people go, from all their positions, and give their successors."""
        is_new = self.previous - timedelta(days=75) < START
        rate = (
            look_up(pl.col("department"), (d.yearly_turnover for d in company.DEPARTMENTS))
            * company.LEAVING_SEASON[self.day.month - 1]
            * pl.when(is_new).then(2.5).when(_IS_STAFF).then(0.9).otherwise(0.4)
        )
        leavers = positions.filter(
            self.settled,
            pl.col("kind") == "main",
            pl.col("seat").ne_missing(CHIEF_SEAT),
            self.dice.chance("exit", rate * self.years),
        )
        day = self._some_day("exit")
        positions = _change(
            positions,
            pl.col("exit").is_null() & pl.col("person").is_in(leavers["person"].implode()),
            exit=day,
            exit_entered=day + self._lateness("exit", pl.lit(0)),
            reason=_reason(replace(self.dice, key="person")),
            undated=self.dice.chance("undated", 0.02),
        )
        vacancy = pl.when(_IS_STAFF).then(self.dice.between("vacancy", 5, 50)).otherwise(0)
        return positions, self._hires(leavers, day + _days(vacancy))

    def openings(self, positions: pl.DataFrame, growth: float) -> list[pl.DataFrame]:
        """Positions that replace nobody: growth, second jobs and seasonal work."""
        rate = growth * company.HIRING_SEASON[self.day.month - 1]
        start = self._some_day("opening") + timedelta(days=10)
        grown = self._hires(positions.filter(self._befalls_staff("growth", rate)), start)
        day = self._some_day("second job")
        second = positions.filter(self._befalls_staff("second job", 0.012)).with_columns(
            kind=pl.lit("second"), hired=day, listed=day, **_NO_HISTORY
        )
        if self.day.month != 10:
            return [grown, second]
        hands = positions.filter(
            self._befalls_staff("season", 2.0), department=company.SEASONAL_DEPARTMENT
        )
        end = pl.lit(date(self.day.year + 1, 1, 5)) + _days(self.dice.between("season end", 0, 20))
        seasonal = self._hires(hands, start).with_columns(
            kind=pl.lit("seasonal"), exit=end, exit_entered=end, reason=pl.lit(company.SEASON_ENDED)
        )
        return [grown, second, seasonal]

    def forget(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Drop leavers after two years, and now and then one worker whose record was deleted."""
        deleted = positions.filter(self._befalls_staff("vanish", 0.004))["number"].head(1)
        archived = pl.col("exit") < self.day - timedelta(days=730)
        return positions.remove(archived | pl.col("number").is_in(deleted.implode()))
