"""Cells as written become the snapshot's values. One that cannot is a fault, and is left blank."""

import polars as pl

from hr_platform.exports.dates import Dates
from hr_platform.exports.faults import fault_rows
from hr_platform.exports.headers import HEADERS, Part, Source
from hr_platform.exports.statuses import normalise_statuses
from hr_platform.star.capacity import Capacity, Width
from hr_platform.star.tables import DIMENSIONS, EMPLOYEE_SNAPSHOT

DATE_COLUMNS = tuple(column.name for column in EMPLOYEE_SNAPSHOT.columns if column.kind == "date")
_CODES = tuple(dimension.code.name for dimension in DIMENSIONS)
_FLAG = "IsManagementPosition"
_DEPARTMENT_CODE_LENGTH = 6
_EXCEL_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")
_DASH = r"\s+[-–](?:\s+|$)"


def clean_cells(
    written: pl.DataFrame,
    sources: dict[str, Source],
    dates: Dates,
    capacity: Capacity,
    has_nul: bool,
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The line and the values of each row, and the faults found."""
    texts = [name for name in sources if name not in (*DATE_COLUMNS, _FLAG)]
    cells = written.select(
        "line", *(_text(written[name], sources[name].part, dates).alias(name) for name in texts)
    )
    faults = []
    for name, problem in _text_problems(cells, capacity, has_nul).items():
        reasons = cells.select(problem).to_series()
        if reasons.count():
            faults.append(fault_rows(written, HEADERS[name], reasons, pl.col(name)))
            kept = pl.when(problem.is_null()).then(name).otherwise(pl.lit(""))
            cells = cells.with_columns(kept.alias(name))
    typed = [dates.lookup(pl.col(name), "date") for name in DATE_COLUMNS if name in sources]
    if dates.values["problem"].is_not_null().any():
        faults += [
            fault_rows(written, HEADERS[name], dates.lookup(pl.col(name), "problem"), pl.col(name))
            for name in DATE_COLUMNS
            if name in sources
        ]
    if _FLAG in sources:
        typed.append(pl.col(_FLAG).str.contains("^(?i:y|yes|true|1)$"))
    return cells.hstack(written.select(typed)) if typed else cells, faults


def complete(cells: pl.DataFrame) -> pl.DataFrame:
    """All of the snapshot's columns, in order: blank where the file lacks them."""
    # Made from a column, blanks are cut into its chunks; literals would make Polars copy the frame.
    text = cells["PositionID"].str.slice(0, 0)
    blanks = {
        "text": text,
        "date": text.cast(pl.Int32, strict=False).cast(pl.Date),
        "boolean": text != "",
    }
    columns = {
        column.name: cells.get_column(column.name, default=blanks[column.kind])
        for column in EMPLOYEE_SNAPSHOT.columns
    }
    if "WorkEmail" in cells:
        parts = cells["WorkEmail"].str.splitn("@", 2).struct
        is_address = parts[1].is_not_null()
        columns["WorkEmailUserName"] = parts[0].zip_with(is_address, text)
        columns["WorkEmailDomain"] = parts[1].zip_with(is_address, text)
    return pl.DataFrame(columns)


def _text(written: pl.Series, part: Part, dates: Dates) -> pl.Expr:
    cell = pl.col(written.name)
    if written.name == "PositionStatus":
        return normalise_statuses(written)
    if part == "code":
        return cell.str.replace(rf"(?s)(?:^[-–]\s|{_DASH}).*", "")
    if part == "description":
        return cell.str.extract(rf"(?s)(?:^[-–]\s+|{_DASH})(.*)").fill_null("")
    # `VP - Sales` is a whole title, unless every title has a code before it.
    if part == "label" and _all_match(written, rf"^\S+{_DASH}"):
        return cell.str.replace(rf"^\S+{_DASH}", "")
    # A tool that took a column of codes for numbers wrote 4001 as 4001.0.
    if written.name in _CODES and _all_match(written, r"^[0-9]+\.0$"):
        return cell.str.strip_suffix(".0")
    is_stripped = written.name == "DepartmentCode" and dates.look_resaved
    if is_stripped and _all_match(written, "^(?:0|[1-9][0-9]*)$"):
        return pl.when(cell == "").then(cell).otherwise(cell.str.zfill(_DEPARTMENT_CODE_LENGTH))
    return cell


def _all_match(written: pl.Series, pattern: str) -> bool:
    """Whether every cell that is not blank matches. The first few nearly always settle it."""
    return all(cells.str.contains(f"^$|{pattern}").all() for cells in (written.head(100), written))


def _text_problems(cells: pl.DataFrame, capacity: Capacity, has_nul: bool) -> dict[str, pl.Expr]:
    """For each column that may have bad cells, what is wrong with each: null for nothing."""
    texts = cells.drop("line")
    longest = texts.select(pl.all().str.len_bytes().max()).row(0, named=True)
    problems = {}
    for name in texts.columns:
        cell, width = pl.col(name), capacity.widths.get(name, Width())
        checks = []
        if has_nul:
            checks.append((cell.str.contains("\0", literal=True), "holds a NUL character"))
        # Everyone whose lookup failed would count as one person.
        if name in ("AssociateID", "PositionID"):
            checks.append((cell.is_in(_EXCEL_ERRORS), "an error of Excel's, not an ID"))
        if (largest := capacity.integer_codes.get(name)) is not None:
            is_large = (cell.cast(pl.Int128, strict=False) > largest).fill_null(cell != "")
            checks.append((~cell.str.contains("^[0-9]*$"), "not a number, which its table needs"))
            checks.append((is_large, f"larger than {largest:,}, the most that its table holds"))
        elif (longest[name] or 0) > width.size:
            length = cell.str.len_bytes() if width.unit == "bytes" else cell.str.len_chars()
            checks.append((length > width.size, f"longer than {width.size:,} {width.unit}"))
        if checks:
            problems[name] = pl.coalesce(pl.when(bad).then(pl.lit(why)) for bad, why in checks)
    return problems
