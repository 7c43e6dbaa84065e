"""Adds people's names to a list. Gold has none, so they come from the snapshots."""

from contextlib import suppress
from datetime import date

import polars as pl

from hr_platform.installation import Installation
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
    erased = erased_ids(installation.lake)
    wanted = rows.select(_HOLDER).unique().remove(has_id(pl.col("person_id"), erased))
    found = [pl.DataFrame(schema=dict.fromkeys([*_HOLDER, *_NAMES.values()], pl.String))]
    with installation.warehouse:
        for day in _likely_days(marts, rows):
            if not wanted.is_empty():
                found.append(wanted.join(_holders(installation, day), _HOLDER))
                wanted = wanted.join(found[-1], _HOLDER, "anti")
        for (day,), group in _first_seen(marts, rows.join(wanted, _HOLDER, "semi")).group_by("day"):
            # That row is theirs, although its Associate ID may be blank or since corrected.
            holders = _holders(installation, day).drop("person_id")
            found.append(group.select(_HOLDER).join(holders, "position_id"))
    # A user's attribute may be called like a name.
    rows = rows.rename({name: f"{name}_attribute" for name in _NAMES.values()}, strict=False)
    named = rows.join(pl.concat(found), _HOLDER, "left", maintain_order="left")
    place = rows.columns.index("person_id") + 1
    return named.select(*rows.columns[:place], *_NAMES.values(), *rows.columns[place:])


def _likely_days(marts: PublishedMarts, rows: pl.DataFrame) -> list[date]:
    """The newest snapshot, and the last before the start and the end of each of the months."""
    days = marts.query("SELECT snapshot_date FROM dim_snapshot ORDER BY 1").to_series()
    months = rows["month_start"].unique()
    earlier = days.search_sorted(pl.concat([months, months.dt.offset_by("1mo")]))
    beside = days.gather(earlier.filter(earlier > 0) - 1)
    return sorted({*days.tail(1), *beside}, reverse=True)


def _first_seen(marts: PublishedMarts, rows: pl.DataFrame) -> pl.DataFrame:
    """For each holder, the `day` of a snapshot that has them in the position."""
    spells = marts.query(
        "SELECT person_id, position_id, max(first_snapshot_date) AS day "
        "FROM dim_position_history GROUP BY ALL"
    )
    # Someone who never counted, such as a no-show, is in the snapshot that their row names.
    day = pl.coalesce(pl.col("^(reporting_)?snapshot_date$"), pl.lit(None, pl.Date))
    stated = rows.select(*_HOLDER, day=day.cast(pl.Date, strict=False))
    every = pl.concat([spells.join(rows, _HOLDER, "semi"), stated])
    return every.drop_nulls().unique(_HOLDER, keep="first")


def _holders(installation: Installation, day: date) -> pl.DataFrame:
    """Who held each position in a snapshot, by person_id and name."""
    position, associate = pl.col("PositionID"), pl.col("AssociateID").replace("", None)
    return _read(installation, day, ["PositionID", "AssociateID", *_NAMES]).select(
        pl.coalesce(associate, "position:" + position).alias("person_id"),
        position.alias("position_id"),
        *(pl.col(column).replace("", None).alias(name) for column, name in _NAMES.items()),
    )


def _read(installation: Installation, day: date, columns: list[str]) -> pl.DataFrame:
    """Silver has no file for a date that only the old script loaded."""
    lake = installation.lake
    with suppress(MissingError, pl.exceptions.PolarsError):
        return pl.read_parquet(lake.store.read(Silver(lake).path(day)), columns=columns)
    return installation.warehouse.read_positions(day, columns)
