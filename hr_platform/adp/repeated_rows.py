"""Keeps one row for each position where a file has several: the newest, or one of equal rows."""

from dataclasses import dataclass, field

import polars as pl

from hr_platform.adp.cells import fault_rows
from hr_platform.adp.headers import ColumnMapping
from hr_platform.readers.grid import without_lines
from hr_platform.schema.tables import Schema, header_key

TIMESTAMP = "timestamp"
_POSITION, _LINE = pl.col("PositionID"), pl.col("line")


@dataclass(frozen=True)
class Positions:
    """A row for each position, the faults of rows that differ, and the number of equal ones."""

    cells: pl.DataFrame
    faults: list[pl.DataFrame]
    repeats: int
    # Each line that equals another, and the line that is `kept` for both.
    twins: pl.DataFrame = field(default_factory=pl.Schema({"line": int, "kept": int}).to_frame)


def timestamp_mapping(header: tuple[str, ...], name: str | None) -> dict[str, ColumnMapping]:
    """The mapping of the column that hr.toml names as `timestamp_column`, if the file has it."""
    indexes = [i for i, cell in enumerate(header) if name and header_key(cell) == header_key(name)]
    return {TIMESTAMP: ColumnMapping(tuple(indexes))} if indexes else {}


def rival_stamps(cells: pl.DataFrame) -> pl.DataFrame:
    """The timestamps that matter: those of positions with more than one row."""
    if TIMESTAMP not in cells:
        return pl.DataFrame(schema={"line": pl.Int64, "PositionID": str, TIMESTAMP: str})
    return cells["line", "PositionID", TIMESTAMP].filter(_POSITION.is_duplicated(), _POSITION != "")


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


def one_row_each(schema: Schema, cells: pl.DataFrame, written: pl.DataFrame) -> Positions:
    """Keep one row for each position.

    Equal rows count once. Different rows of one position are faults, and the last is kept.
    """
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
        schema,
        written.filter(_LINE.is_in(notes["line"].implode())).hstack(notes.drop("line")),
        "PositionID",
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
    twins = shared.join(kept.rename({"line": "kept"}), values, nulls_equal=True)
    twins = twins.select("line", "kept").filter(pl.col("kept") != _LINE)
    return Positions(kept, [faults], shared.height - distinct.height, twins)
