"""Simulates the invented company's positions from one snapshot to the next.

One row is one position. A manager holds a `seat`, and `boss` is the seat that a position reports
to, so a successor inherits the team. `listed` and `exit_entered` are the days on which a hire and
a termination reach ADP.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from hashlib import blake2b
from itertools import accumulate
from typing import Any

import polars as pl

from hr_platform.sample import company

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
_HASH_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


@dataclass(frozen=True)
class RandomDraws:
    """Random values as Polars expressions.

    Each depends only on the seed, its purpose and the row's `key`, so that every run repeats.
    """

    seed: str
    key: str = "number"

    def fraction(self, purpose: str) -> pl.Expr:
        """Uniform in [0, 1). It has its own hash, because Polars' changes between versions."""
        salt = int.from_bytes(blake2b(f"{self.seed}/{purpose}".encode(), digest_size=8).digest())
        first, *others = (pl.lit(number, pl.UInt64) for number in _HASH_MULTIPLIERS)
        bits = (pl.col(self.key).cast(pl.UInt64) + pl.lit(salt, pl.UInt64)) * first
        for multiplier in others:
            bits = bits.xor(bits // 2**32) * multiplier
        return (bits // 2**11) / 2**53

    def chance(self, purpose: str, probability: float | pl.Expr) -> pl.Expr:
        return self.fraction(purpose) < probability

    def between(self, purpose: str, low: int, high: int | pl.Expr) -> pl.Expr:
        """A whole number from `low` to `high`, both included."""
        return (self.fraction(purpose) * (high - low + 1)).cast(pl.Int64) + low

    def weighted(self, purpose: str, shares: Iterable[float]) -> pl.Expr:
        """An index into `shares`, which add up to 1."""
        bounds = pl.Series(list(accumulate(shares))[:-1])
        return pl.lit(bounds).search_sorted(self.fraction(purpose)).cast(pl.Int64)

    def choice(self, purpose: str, values: Sequence[str]) -> pl.Expr:
        return look_up(self.between(purpose, 0, len(values) - 1), values)


def look_up(index: pl.Expr, values: Iterable[Any]) -> pl.Expr:
    """The item of `values` at each row's `index`."""
    return index.replace_strict(dict(enumerate(values)))


def _days(count: pl.Expr) -> pl.Expr:
    return pl.duration(days=count)


def _update(positions: pl.DataFrame, where: pl.Expr, **values: pl.Expr) -> pl.DataFrame:
    marked = positions.with_columns(chosen=where)
    if not marked["chosen"].any():
        return positions
    return marked.with_columns(
        pl.when("chosen").then(value).otherwise(name).alias(name) for name, value in values.items()
    ).drop("chosen")


def _leaving_reason(draws: RandomDraws) -> pl.Expr:
    codes, _, shares = zip(*company.LEAVING_REASONS, strict=True)
    return look_up(draws.weighted("reason", shares), codes)


def _initial_positions(count: int, day: date, draws: RandomDraws) -> pl.DataFrame:
    """The first file: a tree of managers, their teams, and half a year's leavers."""
    number, department = pl.col("number"), pl.col("department")
    rank, is_chief = pl.col("rank"), number == 1
    departments = len(company.DEPARTMENTS)
    # Each department is a tree of its own, whose head reports to the chief executive.
    parent = (rank - 1) // TEAM_SIZE
    has_team = rank * TEAM_SIZE + 1 < pl.len().over("department")
    years = draws.fraction("tenure") * (draws.fraction("more tenure") + 0.06) * 14
    positions = (
        pl.select(number=pl.int_range(1, count + 1))
        .with_columns(
            department=draws.weighted("department", (d.share for d in company.DEPARTMENTS))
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
            location=draws.weighted("location", (share for *_, share in company.LOCATIONS)),
            company=draws.weighted("company", company.PAYROLL_COMPANIES.values()),
            grade=draws.weighted("grade", (0.25, 0.45, 0.25, 0.05)),
            hired=pl.lit(day) - _days((years * 365).cast(pl.Int64) + 1),
            **_NO_HISTORY,
        )
        .with_columns(listed="hired")
    )
    exit_day = pl.lit(day) - _days(draws.between("exit", 0, 180))
    has_left = _IS_STAFF & draws.chance("left", 0.09) & (exit_day > pl.col("hired"))
    return _update(
        positions, has_left, exit=exit_day, exit_entered=exit_day, reason=_leaving_reason(draws)
    )


class Workforce:
    """The company's positions as they stand on `day`."""

    def __init__(self, positions: int, day: date, seed: int) -> None:
        self.day = day
        self.positions = _initial_positions(positions, day, RandomDraws(str(seed)))
        self._seed = seed
        self._initial_size = self._last_number = positions

    def advance(self, day: date) -> None:
        """Simulate the days after the last snapshot, up to and including `day`."""
        period = _Period(self.day, day, RandomDraws(f"{self._seed}/{day}"))
        positions = period.change_jobs(period.rehire(self.positions))
        positions, transferred = period.transfer(positions)
        positions, successors = period.terminate(positions)
        # Growth is steady, not compound, so that a long history stays a sensible size.
        growth = 0.07 * self._initial_size / positions["exit"].null_count()
        openings = [transferred, successors, *period.openings(positions, growth)]
        added = pl.concat(openings).filter(pl.col("hired") <= LAST_DAY)
        added = added.with_columns(
            number=pl.int_range(pl.len()) + self._last_number + 1
        ).with_columns(person=pl.coalesce("person", "number"))
        self._last_number += added.height
        self.positions = pl.concat([period.purge(positions), added], rechunk=True)
        self.day = day


class _Period:
    """The events between two snapshots. Every rate is per year."""

    def __init__(self, previous: date, day: date, draws: RandomDraws) -> None:
        self.previous, self.day, self.draws = previous, day, draws
        self.length = (day - previous).days
        self.years = self.length / 365
        # Events happen only to those whom the previous export showed as employed.
        self.is_eligible = (
            pl.col("exit").is_null() & (previous > START) & (pl.col("listed") <= previous)
        )

    def _happens_to_staff(self, event: str, rate: float) -> pl.Expr:
        return self.is_eligible & _IS_STAFF & self.draws.chance(event, rate * self.years)

    def _random_day(self, event: str) -> pl.Expr:
        by_person = replace(self.draws, key="person")
        return pl.lit(self.previous) + _days(by_person.between(f"{event} day", 1, self.length))

    def _entry_delay(self, event: str, usual: pl.Expr) -> pl.Expr:
        """The time from an event to its entry in ADP: `usual` days, or sometimes late."""
        late = self.draws.chance(f"late {event}", 0.16)
        return _days(pl.when(late).then(self.draws.between("days late", 4, 28)).otherwise(usual))

    def _hires(self, templates: pl.DataFrame, start: pl.Expr) -> pl.DataFrame:
        """New hires, each for a job like one row of `templates`."""
        notice = self.draws.between("notice", -21, 0)
        return templates.with_columns(
            person=pl.lit(None, pl.Int64),
            hired=start,
            listed=start + self._entry_delay("hire", notice),
            grade=self.draws.weighted("starting grade", (0.4, 0.45, 0.15)),
            **_NO_HISTORY,
        )

    def rehire(self, positions: pl.DataFrame) -> pl.DataFrame:
        returns = (
            _IS_STAFF
            & pl.col("reason").is_in(company.VOLUNTARY_REASONS)
            & (pl.col("exit") < self.previous - timedelta(days=45))
            & pl.col("rehired").is_null()
            & self.draws.chance("rehire", 0.07 * self.years)
        )
        return _update(positions, returns, **_NO_HISTORY | {"rehired": self._random_day("rehire")})

    def change_jobs(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Moves between departments, promotions and leave."""
        teams = positions.filter(_IS_STAFF).select("department", "boss")
        if teams.is_empty():
            return positions
        team = self.draws.between("team", 0, teams.height - 1)
        new_team = {name: pl.lit(teams[name]).gather(team) for name in teams.columns}
        positions = _update(positions, self._happens_to_staff("move", 0.07), **new_team)
        next_grade = (pl.col("grade") + 1).clip(upper_bound=len(company.GRADES) - 1)
        positions = _update(positions, self._happens_to_staff("promotion", 0.1), grade=next_grade)
        back = pl.lit(self.day) + _days(self.draws.between("leave length", 20, 120))
        return _update(positions, self._happens_to_staff("leave", 0.07), leave_ends=back)

    def transfer(self, positions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """End some positions. Also return the new ones in the next payroll company."""
        moves, day = self._happens_to_staff("transfer", 0.025), self._random_day("transfer")
        following = positions.filter(moves).with_columns(
            company=(pl.col("company") + 1) % len(company.PAYROLL_COMPANIES),
            hired=day,
            listed=day,
            **_NO_HISTORY,
        )
        reason = pl.lit(company.TRANSFERRED)
        return _update(positions, moves, exit=day, exit_entered=day, reason=reason), following

    def terminate(self, positions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """End all the positions of some people. Also return their successors."""
        is_new = self.previous - timedelta(days=75) < START
        rate = (
            look_up(pl.col("department"), (d.yearly_turnover for d in company.DEPARTMENTS))
            * company.LEAVING_SEASON[self.day.month - 1]
            * pl.when(is_new).then(2.5).when(_IS_STAFF).then(0.9).otherwise(0.4)
        )
        leavers = positions.filter(
            self.is_eligible,
            pl.col("kind") == "main",
            pl.col("seat").ne_missing(CHIEF_SEAT),
            self.draws.chance("exit", rate * self.years),
        )
        day = self._random_day("exit")
        positions = _update(
            positions,
            pl.col("exit").is_null() & pl.col("person").is_in(leavers["person"].implode()),
            exit=day,
            exit_entered=day + self._entry_delay("exit", pl.lit(0)),
            reason=_leaving_reason(replace(self.draws, key="person")),
            undated=self.draws.chance("undated", 0.02),
        )
        vacancy = pl.when(_IS_STAFF).then(self.draws.between("vacancy", 5, 50)).otherwise(0)
        return positions, self._hires(leavers, day + _days(vacancy))

    def openings(self, positions: pl.DataFrame, growth: float) -> list[pl.DataFrame]:
        """Positions that replace nobody: growth, second jobs and seasonal work."""
        rate = growth * company.HIRING_SEASON[self.day.month - 1]
        start = self._random_day("opening") + timedelta(days=10)
        grown = self._hires(positions.filter(self._happens_to_staff("growth", rate)), start)
        day = self._random_day("second job")
        second = positions.filter(self._happens_to_staff("second job", 0.012)).with_columns(
            kind=pl.lit("second"), hired=day, listed=day, **_NO_HISTORY
        )
        if self.day.month != 10:
            return [grown, second]
        seasonal_jobs = positions.filter(
            self._happens_to_staff("season", 2.0), department=company.SEASONAL_DEPARTMENT
        )
        end = pl.lit(date(self.day.year + 1, 1, 5)) + _days(self.draws.between("season end", 0, 20))
        seasonal = self._hires(seasonal_jobs, start).with_columns(
            kind=pl.lit("seasonal"), exit=end, exit_entered=end, reason=pl.lit(company.SEASON_ENDED)
        )
        return [grown, second, seasonal]

    def purge(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Drop leavers after two years, and occasionally a worker, as if deleted from ADP."""
        deleted = positions.filter(self._happens_to_staff("vanish", 0.004))["number"].head(1)
        archived = pl.col("exit") < self.day - timedelta(days=730)
        return positions.remove(archived | pl.col("number").is_in(deleted.implode()))
