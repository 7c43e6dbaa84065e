"""Simulates the invented company's positions from one snapshot to the next."""

import math
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from hr_platform.sample import company
from hr_platform.sample.draws import RandomDraws, look_up
from hr_platform.sample.staffing import (
    IS_EMPLOYEE,
    IS_STAFF,
    NO_HISTORY,
    START,
    contractor_category,
    days,
    initial_positions,
    is_hourly,
    leaving_reason,
    newcomer,
    update,
)

LAST_DAY = date(2025, 12, 31)


class Workforce:
    """The company's positions as they stand on `day`."""

    def __init__(self, positions: int, day: date, seed: int) -> None:
        self.day = day
        self.positions = initial_positions(positions, day, RandomDraws(str(seed)))
        self._seed = seed
        self._initial_size = self._last_number = positions

    def advance(self, day: date) -> None:
        """Simulate the days after the last snapshot, up to and including `day`."""
        period = _Period(self.day, day, RandomDraws(f"{self._seed}/{day}"))
        positions = period.reorganise(period.rehire(self.positions))
        positions = period.convert(period.change_jobs(positions))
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

    def _happens_to_staff(self, event: str, rate: float | pl.Expr) -> pl.Expr:
        return self.is_eligible & IS_STAFF & self.draws.chance(event, rate * self.years)

    def _happens_to_employees(self, event: str, rate: float) -> pl.Expr:
        return IS_EMPLOYEE & self._happens_to_staff(event, rate)

    def _random_day(self, event: str) -> pl.Expr:
        by_person = replace(self.draws, key="person")
        return pl.lit(self.previous) + days(by_person.between(f"{event} day", 1, self.length))

    def _random_row(self, purpose: str, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        """The columns of one of `rows`, drawn for each position."""
        index = self.draws.between(purpose, 0, rows.height - 1)
        return {name: pl.lit(rows[name]).gather(index) for name in rows.columns}

    def _entry_delay(self, event: str, usual: pl.Expr) -> pl.Expr:
        """The time from an event to its entry in ADP: `usual` days, or sometimes late."""
        late = self.draws.chance(f"late {event}", 0.16)
        return days(pl.when(late).then(self.draws.between("days late", 4, 28)).otherwise(usual))

    def _hires(self, templates: pl.DataFrame, start: pl.Expr) -> pl.DataFrame:
        """New hires, each for a job like one row of `templates`."""
        notice = self.draws.between("notice", -21, 0)
        return templates.with_columns(
            person=pl.lit(None, pl.Int64),
            listed=start + self._entry_delay("hire", notice),
            grade=self.draws.weighted("starting grade", (0.4, 0.45, 0.15)),
            **newcomer(self.draws, start),
        )

    def rehire(self, positions: pl.DataFrame) -> pl.DataFrame:
        returns = (
            IS_STAFF
            & pl.col("reason").is_in(company.VOLUNTARY_REASONS)
            & (pl.col("exit") < self.previous - timedelta(days=45))
            & pl.col("rehired").is_null()
            & pl.col("may_return")
            & self.draws.chance("rehire", 0.07 * self.years)
        )
        again = {"rehired": self._random_day("rehire"), "change": pl.lit("Rehire")}
        return update(positions, returns, **NO_HISTORY | again)

    def reorganise(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Move a few managers, with their teams, under a leader in another department."""
        if not any(
            self.previous < date(self.day.year, month, 1) <= self.day
            for month in company.REORGANISATION_MONTHS
        ):
            return positions
        level, stays = pl.col("level"), pl.col("exit").is_null() | (pl.col("exit") > self.day)
        managers = positions.filter(stays, level == company.MANAGER)
        hosts = positions.filter(stays, level > company.MANAGER, level <= company.HEAD)
        if managers.is_empty():
            return positions
        host = self._random_row("host", hosts.select("seat", "department"))
        moves = (
            managers.filter(host["department"] != pl.col("department"))
            .sort(self.draws.fraction("reorganisation"), "number")
            .head(math.ceil(0.03 * managers.height))
            .select(team="seat", **host)
        )

        def destination(column: str) -> pl.Expr:
            team = pl.coalesce("seat", "boss")
            return team.replace_strict(moves["team"], moves[column], default=None)

        is_moved = destination("seat").is_not_null()
        # Leavers' rows stay as they were, so they have no team to come back to.
        positions = update(positions, is_moved & ~stays, may_return=pl.lit(False))
        return update(
            positions,
            is_moved & stays,
            department=destination("department"),
            boss=pl.when(level == company.MANAGER).then(destination("seat")).otherwise("boss"),
            change=pl.lit("Reorganization"),
        )

    def change_jobs(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Moves between teams, promotions and leave."""
        teams = positions.filter(IS_STAFF, pl.col("exit").is_null())
        if teams.is_empty():
            return positions
        team = self._random_row("team", teams.select("department", "job", "boss"))
        grade = pl.col("grade")
        applies = self._happens_to_employees("move", 0.14)
        is_suited = is_hourly(team["job"]) == is_hourly(pl.col("job"))
        moves = applies & is_suited & (team["boss"] != pl.col("boss"))
        positions = update(positions, moves, **team, change=pl.lit("Transfer"))
        can_rise = ~applies & (grade < len(company.GRADES) - 1)
        rises = can_rise & self._happens_to_employees("promotion", 0.11)
        positions = update(positions, rises, grade=grade + 1, change=pl.lit("Promotion"))
        back = pl.lit(self.day) + days(self.draws.between("leave length", 20, 120))
        return update(positions, self._happens_to_employees("leave", 0.07), leave_ends=back)

    def convert(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Some contractors become employees, and a few employees contractors."""
        rate = pl.when(IS_EMPLOYEE).then(0.01).otherwise(0.2)
        return update(
            positions,
            self._happens_to_staff("conversion", rate),
            contract=pl.when(IS_EMPLOYEE).then(contractor_category(self.draws)),
            change=pl.lit("Conversion"),
        )

    def transfer(self, positions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """End some positions. Also return the new ones in the next payroll company."""
        moves, day = self._happens_to_employees("transfer", 0.025), self._random_day("transfer")
        following = positions.filter(moves).with_columns(
            company=(pl.col("company") + 1) % len(company.PAYROLL_COMPANIES),
            hired=day,
            listed=day,
            change=pl.lit("Transfer"),
            **NO_HISTORY,
        )
        reason = pl.lit(company.TRANSFERRED)
        return update(positions, moves, exit=day, exit_entered=day, reason=reason), following

    def terminate(self, positions: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """End all the positions of some people. Also return their successors."""
        is_new = self.previous - timedelta(days=75) < START
        rate = (
            look_up(pl.col("department"), (d.yearly_turnover for d in company.DEPARTMENTS))
            * company.LEAVING_SEASON[self.day.month - 1]
            * pl.when(is_new).then(2.5).when(IS_STAFF).then(0.9).otherwise(0.4)
        )
        leavers = positions.filter(
            self.is_eligible,
            pl.col("kind") == "main",
            pl.col("level") < company.CHIEF,
            self.draws.chance("exit", rate * self.years),
        )
        day = self._random_day("exit")
        positions = update(
            positions,
            pl.col("exit").is_null() & pl.col("person").is_in(leavers["person"].implode()),
            exit=day,
            exit_entered=day + self._entry_delay("exit", pl.lit(0)),
            reason=leaving_reason(replace(self.draws, key="person"), day),
            undated=self.draws.chance("undated", 0.02),
        )
        vacancy = pl.when(IS_STAFF).then(self.draws.between("vacancy", 5, 50)).otherwise(0)
        return positions, self._hires(leavers, day + days(vacancy))

    def openings(self, positions: pl.DataFrame, growth: float) -> list[pl.DataFrame]:
        """Positions that replace nobody: growth, second jobs and seasonal work."""
        rate = growth * company.HIRING_SEASON[self.day.month - 1]
        start = self._random_day("opening") + timedelta(days=10)
        grown = self._hires(positions.filter(self._happens_to_staff("growth", rate)), start)
        day = self._random_day("second job")
        wants_more = (pl.col("fte") < 1) & self._happens_to_employees("second job", 0.12)
        second = positions.filter(wants_more).with_columns(
            kind=pl.lit("second"),
            fte=0.2,
            hired=day,
            listed=day,
            change=pl.lit("Additional Job"),
            **NO_HISTORY,
        )
        if self.day.month != 10:
            return [grown, second]
        seasonal_jobs = positions.filter(
            self._happens_to_staff("season", 2.0), department=company.SEASONAL_DEPARTMENT
        )
        end = pl.lit(date(self.day.year + 1, 1, 5)) + days(self.draws.between("season end", 0, 20))
        seasonal_jobs = seasonal_jobs.with_columns(kind=pl.lit("seasonal"))
        seasonal = self._hires(seasonal_jobs, start).with_columns(
            exit=end, exit_entered=end, reason=pl.lit(company.SEASON_ENDED)
        )
        return [grown, second, seasonal]

    def purge(self, positions: pl.DataFrame) -> pl.DataFrame:
        """Drop leavers after two years, and occasionally a worker, as if deleted from ADP."""
        deleted = positions.filter(self._happens_to_staff("vanish", 0.004))["number"].head(1)
        archived = pl.col("exit") < self.day - timedelta(days=730)
        return positions.remove(archived | pl.col("number").is_in(deleted.implode()))
