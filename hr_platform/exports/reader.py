"""An ADP export's bytes to one clean row for each position, and all that is wrong with the rest."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.config import DateOrder
from hr_platform.exports.body import Body, read_body
from hr_platform.exports.cells import DATE_COLUMNS, clean_cells, complete
from hr_platform.exports.dates import read_dates
from hr_platform.exports.faults import describe_faults, gather_faults, misfit_faults
from hr_platform.exports.formats import open_grid
from hr_platform.exports.grid import CUT_SHORT, without_lines
from hr_platform.exports.headers import (
    DIMENSION_DESCRIPTIONS,
    HEADERS,
    Source,
    Vocabulary,
    header_key,
)
from hr_platform.exports.limits import UnreadableExport
from hr_platform.exports.options import ReadOptions
from hr_platform.exports.positions import one_row_each, outdated_lines, without_id

_TIMESTAMP = "timestamp"


@dataclass(frozen=True)
class Export:
    # EMPLOYEE_SNAPSHOT's columns: what a load, or a release, stores.
    rows: pl.DataFrame
    # line, column, reason, fingerprint, and the loaded columns as written, under ADP's headers.
    faults: pl.DataFrame
    # Reasons to hold the whole file that a release may override.
    defects: tuple[str, ...]
    # ADP's headers that the file has and lacks, and the file's own that are not loaded.
    columns: tuple[str, ...]
    missing: tuple[str, ...]
    ignored: tuple[str, ...]
    date_order: DateOrder
    # Rows left out because an equal or a newer row stands for them.
    repeats: int


def read_export(data: bytes, options: ReadOptions, snapshot_date: date) -> Export:
    """Read all that can be read. Raises UnreadableExport where that is nothing."""
    vocabulary = Vocabulary(options.aliases)
    grid = open_grid(data, vocabulary.score)
    if grid is None:
        raise UnreadableExport(
            'it has no Position ID column; if yours has another name, add "Position ID" = '
            '"that name" under [columns] in hr.toml'
            if data and not data.isspace()
            else "it is empty; export it again"
        )
    sources = vocabulary.sources(grid.header)
    wanted = sources | _timestamp_source(grid.header, options.timestamp_column)
    body = read_body(grid, wanted, vocabulary)
    header = grid.header
    del data, grid
    stamps = _rival_stamps(body.cells)
    dates = read_dates(_days(body.cells), stamps[_TIMESTAMP], options.date_order, snapshot_date)

    outdated = outdated_lines(stamps, dates.seconds(pl.col(_TIMESTAMP)))
    written = without_lines(body.cells.drop(_TIMESTAMP, strict=False), outdated)
    cells, faults = clean_cells(written, sources, dates, options.capacity, body.has_nul)
    positions = one_row_each(cells, written)
    misfits = body.misfits.filter(pl.col("problem") != CUT_SHORT)
    faults += [without_id(written), *positions.faults, misfit_faults(misfits)]
    all_faults = gather_faults(faults, list(sources))
    if positions.cells.is_empty():
        raise UnreadableExport(
            f"it has no rows that can be loaded: {describe_faults(all_faults)}"
            if all_faults.height
            else "it has no rows below its header; export it again"
        )

    used = {index for source in wanted.values() for index in source.indexes}
    unnamed = sources.keys() | DIMENSION_DESCRIPTIONS
    return Export(
        rows=complete(positions.cells),
        faults=all_faults,
        defects=_defects(body, positions.cells),
        columns=tuple(HEADERS[name] for name in sources),
        missing=tuple(header for name, header in HEADERS.items() if name not in unnamed),
        ignored=tuple(
            " ".join(name.split())
            for index, name in enumerate(header)
            if name and index not in used
        ),
        date_order=dates.order,
        repeats=body.cells.height - written.height + positions.repeats,
    )


def _timestamp_source(header: tuple[str, ...], name: str | None) -> dict[str, Source]:
    indexes = [i for i, cell in enumerate(header) if name and header_key(cell) == header_key(name)]
    return {_TIMESTAMP: Source(tuple(indexes))} if indexes else {}


def _days(cells: pl.DataFrame) -> pl.Series:
    distinct = [cells[name].unique() for name in DATE_COLUMNS if name in cells]
    return pl.concat([pl.Series([""]), *distinct])


def _rival_stamps(cells: pl.DataFrame) -> pl.DataFrame:
    """The timestamps that matter: those of positions with more than one row."""
    if _TIMESTAMP not in cells:
        return pl.DataFrame(schema={"line": pl.Int64, "PositionID": str, _TIMESTAMP: str})
    position = pl.col("PositionID")
    return cells["line", "PositionID", _TIMESTAMP].filter(position.is_duplicated(), position != "")


def _defects(body: Body, positions: pl.DataFrame) -> tuple[str, ...]:
    cut = body.misfits.filter(problem=CUT_SHORT)
    defects = [f"it ends in the middle of a row, on line {line}" for line in cut["line"]]
    if stated := body.stated_counts:
        rows = body.cells.height + body.misfits.height
        # ADP does not say whether its employees are rows, positions or people.
        counts = {rows, positions.height}
        if "AssociateID" in positions:
            counts.add(positions["AssociateID"].n_unique())
        if counts.isdisjoint({stated[-1], sum(stated)}):
            defects.append(
                f"its total line counts {stated[-1]:,} employees, but it has {rows:,} rows"
            )
    return tuple(defects)
