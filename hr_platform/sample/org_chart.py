"""Arranges any number of people under a chief executive, executives, heads and managers.

A leader's `seat` is the number of its first holder, and `boss` is the seat above a position.
"""

from collections.abc import Iterator

import polars as pl

from hr_platform.sample import company
from hr_platform.sample.draws import RandomDraws, look_up

MIN_SPAN, MAX_SPAN = 4, 10
_CHIEF_SEAT = 1


def org_chart(count: int, draws: RandomDraws) -> pl.DataFrame:
    """The positions numbered 1 to `count`, each with its department, level, seat and boss."""
    people = pl.select(number=pl.int_range(1, count + 1)).with_columns(
        department=draws.weighted("department", (d.share for d in company.DEPARTMENTS))
    )
    chief = people.head(1).with_columns(department=company.CHIEF_DEPARTMENT)
    parts = [_placed(chief, company.CHIEF, boss=None)]
    unit_name = look_up(pl.col("department"), (d.unit.name for d in company.DEPARTMENTS))
    for _, members in people.slice(1).group_by(unit_name, maintain_order=True):
        parts += _business_unit(members, draws)
    seat = pl.when(pl.col("level") > company.STAFF).then("number")
    return pl.concat(parts, how="vertical_relaxed").sort("number").with_columns(seat=seat)


def _placed(people: pl.DataFrame, level: int | pl.Expr, boss: int | pl.Expr | None) -> pl.DataFrame:
    return people.with_columns(level=level, boss=boss).cast(pl.Int64)


def _business_unit(members: pl.DataFrame, draws: RandomDraws) -> Iterator[pl.DataFrame]:
    """An executive over the unit's departments. The chief leads a very small unit directly."""
    boss = _CHIEF_SEAT
    if members.height >= MIN_SPAN:
        executive = members.head(1).with_columns(department=members["department"].min())
        yield _placed(executive, company.EXECUTIVE, boss)
        boss, members = executive["number"].item(), members.slice(1)
    for _, department in members.group_by("department", maintain_order=True):
        yield _department(department, boss, draws)


def _department(members: pl.DataFrame, boss: int, draws: RandomDraws) -> pl.DataFrame:
    """A tree under `boss`, filled from the top: each row in turn leads the next rows left."""
    size = members.height
    if size < MIN_SPAN:
        return _placed(members, company.STAFF, boss)
    spans = members.select(draws.between("span", MIN_SPAN, MAX_SPAN)).to_series()
    team_ends = spans.cum_sum()
    leaders = max(1, int((team_ends - spans + MIN_SPAN < size).sum()))
    row = pl.int_range(size)
    in_turn = pl.lit(team_ends).search_sorted(row, side="left").cast(pl.Int64)
    # The last few, who are too few for a team, join one of the last teams each.
    left_over = (row + leaders - size).clip(lower_bound=0)
    parents = pl.select(pl.when(in_turn < leaders).then(in_turn).otherwise(left_over)).to_series()

    # The rows that lead come first, and among them those that lead leaders, and so on.
    tiers = [leaders]
    while len(tiers) < company.HEAD - 1:
        tiers.append(parents[tiers[-1] - 1] + 1)
    level = pl.sum_horizontal(row < each for each in tiers)
    return _placed(
        members,
        level=pl.when(row == 0).then(company.HEAD).otherwise(level),
        boss=pl.when(row == 0).then(boss).otherwise(pl.col("number").gather(parents)),
    )
