"""One row for each position."""

from dataclasses import dataclass

import polars as pl

from hr_platform.exports.faults import fault_rows
from hr_platform.exports.grid import without_lines
from hr_platform.exports.headers import HEADERS

_POSITION, _LINE = pl.col("PositionID"), pl.col("line")


@dataclass(frozen=True)
class Positions:
    cells: pl.DataFrame
    faults: list[pl.DataFrame]
    repeats: int


def without_id(written: pl.DataFrame) -> pl.DataFrame:
    """Faults for rows that lack a Position ID, each known again by whose it is."""
    rows = written.filter(_POSITION == "")
    everything = pl.concat_str(pl.exclude("line"), separator="\x1f")
    person = pl.col("AssociateID") if "AssociateID" in rows.columns else pl.lit("")
    whose = pl.when(person != "").then(person).otherwise(everything)
    return fault_rows(rows, HEADERS["PositionID"], pl.lit("blank"), whose)


def outdated_lines(stamps: pl.DataFrame, time: pl.Expr) -> pl.Series:
    """The lines that a newer row of their position replaces.

    A position with an unreadable timestamp loses none, so its rows are reported if they differ.
    """
    if stamps.is_empty():
        return stamps["line"]
    seconds = pl.col("seconds")
    is_older = seconds < seconds.max().over(_POSITION)
    are_readable = seconds.is_not_null().all().over(_POSITION)
    return stamps.with_columns(seconds=time).filter(is_older & are_readable)["line"]


def one_row_each(cells: pl.DataFrame, written: pl.DataFrame) -> Positions:
    """Equal rows count once. Different rows of one position are faults, and the last is kept."""
    cells = without_lines(cells, cells["line"].filter(cells["PositionID"] == ""))
    if cells["PositionID"].hash().n_unique() == cells.height:
        return Positions(cells, [], 0)
    values = [name for name in cells.columns if name != "line"]
    shared = cells.filter(_POSITION.is_duplicated())
    distinct = shared.unique(values, keep="last", maintain_order=True)
    rivals = distinct.filter(_POSITION.is_duplicated())
    differences = [
        pl.when(pl.col(name).n_unique().over(_POSITION) > 1).then(
            f"{name}=" + pl.col(name).cast(pl.String).fill_null("")
        )
        for name in values
    ]
    first, last = _LINE.first().over(_POSITION), _LINE.last().over(_POSITION)
    notes = rivals.select(
        "line",
        other=pl.when(last == _LINE).then(first).otherwise(last),
        differences=pl.concat_str(differences, separator="\x1f", ignore_nulls=True),
    )
    faults = fault_rows(
        written.filter(_LINE.is_in(notes["line"].implode())).hstack(notes.drop("line")),
        HEADERS["PositionID"],
        pl.format("the same as on line {}, but the rows differ", "other"),
        pl.col("differences"),
    )
    is_contested = _POSITION.is_in(rivals["PositionID"].implode())
    is_kept = (
        pl.when(is_contested)
        .then(_POSITION.is_last_distinct())
        .otherwise(_POSITION.is_first_distinct())
    )
    kept = without_lines(cells, shared.filter(~is_kept)["line"])
    return Positions(kept, [faults], shared.height - distinct.height)
