"""Cells as written become the snapshot's values. One that cannot is a fault, and is left blank."""

from collections.abc import Collection

import polars as pl

from hr_platform.adp.codes import WORKER_CATEGORIES, as_code
from hr_platform.adp.headers import ColumnMapping, Part
from hr_platform.readers.faults import (
    BAD_TEXT,
    EXCEL_ERRORS,
    FAULT_SCHEMA,
    UNCALCULATED,
    text_problems,
)
from hr_platform.readers.values import Dates
from hr_platform.schema.employment import normalise_statuses
from hr_platform.schema.tables import Capacity, Schema, Width

_DEPARTMENT_CODE_LENGTH = 6
_DASH = r"\s+[-–](?:\s+|$)"


def clean_cells(
    schema: Schema,
    written: pl.DataFrame,
    mappings: dict[str, ColumnMapping],
    dates: Dates,
    capacity: Capacity,
    bad_text: Collection[str],
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """Convert the cells of each row. Returns `line` with the values, and the faults found."""
    texts = [name for name in schema.snapshot.names_of("text") if name in mappings]
    days = [name for name in schema.snapshot.names_of("date") if name in mappings]
    flags = [name for name in schema.snapshot.names_of("boolean") if name in mappings]
    codes = [each.code.name for each in schema.dimensions]
    cells = written.select(
        "line",
        *(
            _text(written[name], mappings[name].part, name in codes, dates).alias(name)
            for name in texts
        ),
    )
    faults = []
    for name in texts:
        if (reasons := _reasons(cells[name], capacity, bad_text)) is not None:
            faults.append(fault_rows(schema, written, name, reasons, pl.col(name)))
            cells = cells.with_columns(cells[name].set(reasons.is_not_null(), ""))
    if dates.values["problem"].is_not_null().any():
        faults += [
            fault_rows(schema, written, name, dates.lookup(pl.col(name), "problem"), pl.col(name))
            for name in days
        ]
    if UNCALCULATED in bad_text:
        for name in flags:
            reason = pl.when(pl.col(name) == UNCALCULATED).then(pl.lit(BAD_TEXT[UNCALCULATED]))
            faults.append(fault_rows(schema, written, name, reason, pl.col(name)))
    typed = [dates.lookup(pl.col(name), "date") for name in days]
    typed += [pl.col(name).str.contains("^(?i:y|yes|true|1)$") for name in flags]
    return cells.hstack(written.select(typed)) if typed else cells, faults


def fault_rows(
    schema: Schema, written: pl.DataFrame, name: str, reason: pl.Expr | pl.Series, value: pl.Expr
) -> pl.DataFrame:
    """A fault in the column `name` for each row that has a `reason`.

    Its fingerprint, made of the position and `value`, tells the same fault in a later file.
    """
    header = pl.lit(schema.headers[name])
    return (
        written.with_columns(reason=reason)
        .drop_nulls("reason")
        .with_columns(
            column=header, fingerprint=pl.concat_str("PositionID", header, value, separator="\x1f")
        )
        .select(*FAULT_SCHEMA, "fingerprint", *(n for n in written.columns if n in schema.headers))
    )


def with_all_columns(schema: Schema, cells: pl.DataFrame) -> pl.DataFrame:
    """Put the snapshot's columns in order, blank where the file lacks them."""
    # Made from a column, blanks are cut into its chunks; literals would make Polars copy the frame.
    text = cells["PositionID"].str.slice(0, 0)
    blanks = {
        "text": text,
        "date": text.cast(pl.Int32, strict=False).cast(pl.Date),
        "boolean": text != "",
    }
    columns = {
        column.name: cells.get_column(column.name, default=blanks[column.kind])
        for column in schema.snapshot.columns
    }
    if "WorkEmail" in cells:
        parts = cells["WorkEmail"].str.splitn("@", 2).struct
        is_address = parts[1].is_not_null()
        columns["WorkEmailUserName"] = parts[0].zip_with(is_address, text)
        columns["WorkEmailDomain"] = parts[1].zip_with(is_address, text)
    return pl.DataFrame(columns)


def _text(written: pl.Series, part: Part, is_code: bool, dates: Dates) -> pl.Expr:
    """The value of a text column: the wanted part of each cell, with Excel's changes undone."""
    cell = pl.col(written.name)
    if written.name == "PositionStatus":
        return normalise_statuses(written)
    if part == "code":
        return _code(cell)
    if part in ("category code", "category words"):
        other = _code(cell) if part == "category code" else cell
        cells = written.unique()
        codes = cells.to_frame().select(pl.coalesce(as_code(cell, WORKER_CATEGORIES), other))
        return cell.replace(cells, codes.to_series())
    if part == "description":
        return cell.str.extract(rf"(?s)(?:^[-–]\s+|{_DASH})(.*)").fill_null("")
    if part == "label":
        return without_codes(written)
    # A tool that took a column of codes for numbers wrote 4001 as 4001.0.
    if is_code and _all_match(written, r"^[0-9]+\.0$"):
        return cell.str.strip_suffix(".0")
    is_stripped = written.name == "DepartmentCode" and dates.look_resaved
    if is_stripped and _all_match(written, "^(?:0|[1-9][0-9]*)$"):
        return pl.when(cell == "").then(cell).otherwise(cell.str.zfill(_DEPARTMENT_CODE_LENGTH))
    return cell


def without_codes(written: pl.Series) -> pl.Expr:
    """Strip `CODE - ` if every cell has it. Otherwise `VP - Sales` is a whole title."""
    cell, code = pl.col(written.name), rf"^\S+{_DASH}"
    return cell.str.replace(code, "") if _all_match(written, code) else cell


def _code(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace(rf"(?s)(?:^[-–]\s|{_DASH}).*", "")


def _all_match(written: pl.Series, pattern: str) -> bool:
    """Whether every cell that is not blank matches. The first few nearly always settle it."""
    return all(cells.str.contains(f"^$|{pattern}").all() for cells in (written.head(100), written))


def _reasons(cells: pl.Series, capacity: Capacity, bad_text: Collection[str]) -> pl.Series | None:
    """Why each cell of a text column cannot be loaded, or None if all can."""
    problems = text_problems(cells, capacity.widths.get(cells.name, Width()), bad_text)
    # Everyone whose lookup failed would count as one person.
    if cells.name in ("AssociateID", "PositionID"):
        problems["an error of Excel's, not an ID"] = cells.is_in(EXCEL_ERRORS)
    if (largest := capacity.integer_codes.get(cells.name)) is not None:
        is_large = (cells.cast(pl.Int128, strict=False) > largest).fill_null(cells != "")
        problems["not a number, which its table needs"] = ~cells.str.contains("^[0-9]*$")
        problems[f"larger than {largest:,}, the most that its table holds"] = is_large
    found = [pl.when(is_bad).then(pl.lit(why)) for why, is_bad in problems.items() if is_bad.any()]
    return pl.select(pl.coalesce(found)).to_series() if found else None
