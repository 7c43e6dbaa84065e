"""Adds people's names to a list. Gold has none, so they come from the snapshots."""

from contextlib import suppress
from datetime import date

import polars as pl

from hr_platform.installation import Installation
from hr_platform.lake.lake import Lake
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import MissingError
from hr_platform.marts.queries import PublishedMarts
from hr_platform.privacy.people import erased_ids
from hr_platform.readers.ids import has_id

_NAMES = {"FirstName": "first_name", "LastName": "last_name"}
_HOLDER = ["person_id", "position_id"]


def with_names(
    installation: Installation, marts: PublishedMarts, rows: pl.DataFrame
) -> pl.DataFrame:
    """Add first_name and last_name after person_id. They are empty for someone who was erased.

    A position may have had several holders, so a name is taken only from a snapshot in which
    this person held it: the newest, one beside the list's month, or else their first.
    """
    wanted = rows.remove(has_id(pl.col("person_id"), erased_ids(installation.lake)))
    found = [pl.DataFrame(schema=dict.fromkeys([*_HOLDER, *_NAMES.values()], pl.String))]
    days = marts.query("SELECT snapshot_date FROM dim_snapshot ORDER BY 1").to_series()
    with installation.warehouse:
        likely = _likely_days(days, wanted)
        while likely:
            day = max(likely)
            found.append(_holders(installation, day, wanted).join(wanted, _HOLDER, "semi"))
            wanted = wanted.join(found[-1], _HOLDER, "anti")
            likely = {each for each in _likely_days(days, wanted) if each < day}
        for (day,), group in _first_seen(marts, wanted).group_by("day"):
            # That row is theirs, although its Associate ID may be blank or since corrected.
            holders = _holders(installation, day, group).drop("person_id")
            found.append(group.select(_HOLDER).join(holders, "position_id"))
    # A user's attribute may be called like a name.
    rows = rows.rename({name: f"{name}_attribute" for name in _NAMES.values()}, strict=False)
    named = rows.join(pl.concat(found), _HOLDER, "left", maintain_order="left")
    place = rows.columns.index("person_id") + 1
    return named.select(*rows.columns[:place], *_NAMES.values(), *rows.columns[place:])


def _likely_days(days: pl.Series, rows: pl.DataFrame) -> set[date]:
    """Of the snapshots' `days`, the newest, and the last before each row's month starts or ends."""
    months = rows["month_start"].unique()
    earlier = days.search_sorted(pl.concat([months, months.dt.offset_by("1mo")]))
    return {*days.tail(1), *days.gather(earlier.filter(earlier > 0) - 1)} if rows.height else set()


def _first_seen(marts: PublishedMarts, rows: pl.DataFrame) -> pl.DataFrame:
    """For each holder, the `day` of a snapshot that has them in the position."""
    if rows.is_empty():
        return rows.select(*_HOLDER, day=pl.lit(None, pl.Date))
    spells = marts.query(
        "SELECT person_id, position_id, max(first_snapshot_date) AS day "
        "FROM dim_position_history GROUP BY ALL"
    )
    # Someone who never counted, such as a no-show, is in the snapshot that their row names.
    day = pl.coalesce(pl.col("^(reporting_)?snapshot_date$"), pl.lit(None, pl.Date))
    stated = rows.select(*_HOLDER, day=day.cast(pl.Date, strict=False))
    every = pl.concat([spells.join(rows, _HOLDER, "semi"), stated])
    return every.drop_nulls().unique(_HOLDER, keep="first")


def _holders(installation: Installation, day: date, rows: pl.DataFrame) -> pl.DataFrame:
    """Who held the positions of `rows` in a snapshot, by person_id and name."""
    position, associate = pl.col("PositionID"), pl.col("AssociateID").replace("", None)
    is_wanted = position.is_in(rows["position_id"].implode())
    return _read(installation, day, ["PositionID", "AssociateID", *_NAMES], is_wanted).select(
        pl.coalesce(associate, "position:" + position).alias("person_id"),
        position.alias("position_id"),
        *(pl.col(column).replace("", None).alias(name) for column, name in _NAMES.items()),
    )


def _read(
    installation: Installation, day: date, columns: list[str], is_wanted: pl.Expr
) -> pl.DataFrame:
    """Some of a snapshot. Silver has no file for a date that only the old script loaded."""
    with suppress(MissingError, pl.exceptions.PolarsError):
        return scan_silver(installation.lake, day).filter(is_wanted).select(columns).collect()
    return installation.warehouse.read_positions(day, columns).filter(is_wanted)


def scan_silver(lake: Lake, day: date) -> pl.LazyFrame:
    return pl.scan_parquet(lake.store.read(Silver(lake).path(day)))
