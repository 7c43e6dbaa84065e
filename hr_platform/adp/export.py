"""Parses an ADP export into one clean row for each position, and the faults that it has."""

from dataclasses import dataclass, field
from datetime import date
from hashlib import sha256

import polars as pl

from hr_platform.adp.associates import SharedIds, find_shared_ids, name_mapping
from hr_platform.adp.attribute_columns import WrittenAttributes, read_attributes
from hr_platform.adp.attribute_headers import found_in, indexes_of, offered_in
from hr_platform.adp.attribute_values import FileStyle
from hr_platform.adp.body import Body, read_body
from hr_platform.adp.cells import clean_cells, fault_rows, with_all_columns
from hr_platform.adp.headers import HeaderMatcher, ReadOptions
from hr_platform.adp.repeated_rows import (
    TIMESTAMP,
    Positions,
    one_row_each,
    outdated_lines,
    rival_stamps,
    timestamp_mapping,
)
from hr_platform.adp.slid_rows import SlideFinder
from hr_platform.config import DateOrder
from hr_platform.readers.faults import FAULT_SCHEMA, describe_faults
from hr_platform.readers.formats import open_grid, separator_of
from hr_platform.readers.grid import CUT_SHORT, without_lines
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.numbers import DecimalMark
from hr_platform.readers.values import read_dates
from hr_platform.schema.attributes import Attribute
from hr_platform.schema.tables import Schema

_POSITION, _ASSOCIATE = pl.col("PositionID"), pl.col("AssociateID")


@dataclass(frozen=True)
class Export:
    """What was read from one export."""

    # The snapshot's columns and the file's attributes: what a load, or a release, stores.
    rows: pl.DataFrame
    # line, column, reason, fingerprint, and the loaded columns as written, under ADP's headers.
    # A file with a restricted column gives no cells, since a value may have slid out of it.
    faults: pl.DataFrame
    # Reasons to hold the whole file that a release may override.
    file_faults: tuple[str, ...]
    # ADP's headers that the file has and lacks, and the file's own that are not loaded.
    columns: tuple[str, ...]
    missing: tuple[str, ...]
    ignored: tuple[str, ...]
    date_order: DateOrder
    proven_date_order: DateOrder | None
    # Rows left out because an equal or a newer row stands for them.
    repeats: int
    # Headings, totals, notes and repeats of the header, below the header.
    skipped: int = 0
    # Rows whose Associate ID was left blank, since it is a placeholder or several people's.
    shared_ids: int = 0
    # The attributes that it has, their decimal marks, and the built-in ones that are off.
    attributes: tuple[Attribute, ...] = ()
    decimal_marks: dict[str, DecimalMark] = field(default_factory=dict)
    offered: tuple[str, ...] = ()
    # By header: the cells that were left blank, of attributes that hold no file.
    unreadable: dict[str, int] = field(default_factory=dict)


def read_export(schema: Schema, data: bytes, options: ReadOptions, snapshot_date: date) -> Export:
    """Read all that can be read. Raises UnreadableFile where that is nothing."""
    matcher = HeaderMatcher(schema, options.aliases, options.codes_categories)
    grid = open_grid(data, matcher.score, sheet=options.sheet)
    if grid is None:
        raise UnreadableFile(
            'it has no Position ID column; if yours has another name, add "Position ID" = '
            '"that name" under [columns] in hr.toml'
        )
    # The file is large, so each form of it is freed as soon as the next one is made.
    del data
    mappings = matcher.mappings(grid.header)
    wanted = mappings | timestamp_mapping(grid.header, options.timestamp_column)
    found = found_in(grid.header, options.attributes)
    further = indexes_of(grid.header, found)
    slides = SlideFinder(grid.header, mappings, found)
    beside = further.union(slides.restricted)
    body = read_body(grid, wanted | name_mapping(grid.header, mappings), matcher, beside)
    header, epoch, separator = grid.header, grid.epoch, separator_of(grid)
    currencies = grid.currencies
    del grid
    stamps = rival_stamps(body.cells)
    dates = read_dates(
        _days(schema, body.cells),
        stamps[TIMESTAMP],
        options.date_order,
        snapshot_date,
        options.usual_date_order,
        epoch,
    )

    outdated = outdated_lines(stamps, dates.seconds(pl.col(TIMESTAMP)))
    shared = find_shared_ids(body.cells)
    named = without_lines(body.cells.select("line", *mappings), outdated)
    written, blanked = shared.blank_in(named)
    cells, faults = clean_cells(schema, written, mappings, dates, options.capacity, body.bad_text)
    if options.drops_slid_rows:
        by_index = named.select("line", **{str(e.indexes[0]): n for n, e in mappings.items()})
        misread = body.further.join(_misread_lines(schema, faults), "line", "semi")
        slid = pl.concat([slides.lacking(misread), slides.strays(by_index, body.further)])
        faults.append(_slid_faults(slid, written))
        cells = without_lines(cells, slid["line"])
    positions = one_row_each(schema, cells, written)
    malformed_rows = body.malformed_rows.filter(pl.col("problem") != CUT_SHORT)
    faults += [_without_id(schema, written), *positions.faults, _malformed_faults(malformed_rows)]
    faults += _unclear_ids(schema, named, shared)
    attributes = read_attributes(
        WrittenAttributes(found, header, separator, _attribute_cells(body, positions), currencies),
        options,
        FileStyle(snapshot_date, dates.order, epoch, body.bad_text),
    )
    faults += [_attribute_faults(each, written) for each in attributes.faults if each.height]
    all_faults = _gather_faults(schema, faults, [] if slides.restricted else list(mappings))
    if positions.cells.is_empty():
        raise UnreadableFile(
            f"it has no rows that can be loaded: {describe_faults(all_faults)}"
            if all_faults.height
            else "it has no rows below its header; export it again"
        )

    used = further | {index for mapping in wanted.values() for index in mapping.indexes}
    lacking = [
        each.headers[0]
        for each in options.attributes
        if each.is_listed and each.name not in (one.name for one in found)
    ]
    unnamed = mappings.keys() | {each.description.name for each in schema.dimensions}
    return Export(
        rows=with_all_columns(schema, positions.cells).hstack(attributes.columns),
        faults=all_faults,
        file_faults=_file_faults(body, positions.cells),
        columns=tuple(schema.headers[name] for name in mappings),
        missing=(*(each for name, each in schema.headers.items() if name not in unnamed), *lacking),
        ignored=tuple(
            " ".join(name.split())
            for index, name in enumerate(header)
            if name and index not in used
        ),
        date_order=dates.order,
        proven_date_order=dates.proven_order,
        repeats=body.cells.height - written.height + positions.repeats,
        skipped=body.skipped,
        shared_ids=blanked,
        attributes=found,
        decimal_marks=attributes.decimal_marks,
        offered=offered_in(header, options.attributes),
        unreadable=attributes.unreadable,
    )


def _attribute_cells(body: Body, positions: Positions) -> pl.DataFrame:
    """The further cells of the rows that are kept, and of their twins, with the `kept` line."""
    if body.further.width == 1:
        return positions.twins
    lines = pl.concat([positions.cells.select("line", kept="line"), positions.twins])
    return lines.join(body.further, "line", maintain_order="left")


def _attribute_faults(faults: pl.DataFrame, written: pl.DataFrame) -> pl.DataFrame:
    """Add each fault's fingerprint. It leaves the cell out, since a salary could be guessed."""
    return faults.join(written, "line").with_columns(
        fingerprint=pl.concat_str(_POSITION, "column", "reason", separator="\x1f")
    )


def _misread_lines(schema: Schema, faults: list[pl.DataFrame]) -> pl.DataFrame:
    """The `line` of each row that has an unreadable date."""
    days = [schema.headers[name] for name in schema.snapshot.names_of("date")]
    found = (each.filter(pl.col("column").is_in(days)) for each in faults)
    return pl.concat(each.select("line") for each in (FAULT_SCHEMA.to_frame(), *found))


def _slid_faults(slid: pl.DataFrame, written: pl.DataFrame) -> pl.DataFrame:
    """One fault for each slid row. Its fingerprint is the whole row, as a slide does not recur."""
    if slid.is_empty():
        return slid
    rows = written.join(slid.unique("line", keep="first"), "line")
    cells = pl.concat_str(pl.exclude("line", "reason"), separator="\x1f")
    return rows.with_columns(column=pl.lit(""), fingerprint=cells)


def _days(schema: Schema, cells: pl.DataFrame) -> pl.Series:
    distinct = [cells[name].unique() for name in schema.snapshot.names_of("date") if name in cells]
    return pl.concat([pl.Series([""]), *distinct])


def _file_faults(body: Body, positions: pl.DataFrame) -> tuple[str, ...]:
    """Signs that the file was cut short: an unfinished last row, or a count that is not met."""
    cut = body.malformed_rows.filter(problem=CUT_SHORT)
    file_faults = [f"it ends in the middle of a row, on line {line}" for line in cut["line"]]
    if stated := body.stated_counts:
        rows = body.cells.height + body.malformed_rows.height
        # ADP does not say whether its employees are rows, positions or people.
        counts = {rows, positions.height}
        if "AssociateID" in positions:
            ids = positions["AssociateID"]
            counts.add(ids.filter(ids != "").n_unique() + int((ids == "").sum()))
        if counts.isdisjoint({stated[-1], sum(stated)}):
            file_faults.append(
                f"its total line counts {stated[-1]:,} employees, but it has {rows:,} rows"
            )
    return tuple(file_faults)


def _without_id(schema: Schema, written: pl.DataFrame) -> pl.DataFrame:
    """Faults for the rows that lack a Position ID. Their fingerprint is whose row it is."""
    rows = written.filter(_POSITION == "")
    everything = pl.concat_str(pl.exclude("line"), separator="\x1f")
    person = _ASSOCIATE if "AssociateID" in rows.columns else pl.lit("")
    whose = pl.when(person != "").then(person).otherwise(everything)
    return fault_rows(schema, rows, "PositionID", pl.lit("blank"), whose)


def _unclear_ids(schema: Schema, rows: pl.DataFrame, shared: SharedIds) -> list[pl.DataFrame]:
    """Faults for the rows whose names leave open whether their Associate ID is one person's."""
    if shared.unclear.is_empty():
        return []
    rows = rows.filter(_ASSOCIATE.is_in(shared.unclear.implode()))
    reason = pl.lit("also on a row with another name, which may be somebody else's")
    return [fault_rows(schema, rows, "AssociateID", reason, _ASSOCIATE)]


def _malformed_faults(malformed: pl.DataFrame) -> pl.DataFrame:
    """Faults that show no cell, since such a row's cells may be from columns we do not load."""
    digests = [sha256(text.encode()).hexdigest() for text in malformed["text"]]
    return malformed.select(
        "line", column=pl.lit(""), reason="problem", fingerprint=pl.Series(digests, dtype=pl.String)
    )


def _gather_faults(schema: Schema, parts: list[pl.DataFrame], columns: list[str]) -> pl.DataFrame:
    """One frame in the order of the file, with the loaded `columns` under ADP's headers."""
    faults = pl.DataFrame(
        schema={**FAULT_SCHEMA, **dict.fromkeys(["fingerprint", *columns], pl.String)}
    )
    if found := [part for part in parts if part.height]:
        faults = (
            pl.concat([faults, *found], how="diagonal")
            .select(faults.columns)
            .sort("line", maintain_order=True)
            .with_columns(pl.col(columns).fill_null(""))
        )
    return faults.rename({name: schema.headers[name] for name in columns})
