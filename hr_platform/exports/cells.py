"""Cells as written become the snapshot's values. One that cannot is a fault, and is left blank."""

import polars as pl

from hr_platform.exports.dates import Dates
from hr_platform.exports.faults import fault_rows
from hr_platform.exports.headers import HEADERS, Part, Source
from hr_platform.exports.statuses import normalise_statuses
from hr_platform.star.capacity import Capacity, Width
from hr_platform.star.tables import EMPLOYEE_SNAPSHOT

DATE_COLUMNS = tuple(column.name for column in EMPLOYEE_SNAPSHOT.columns if column.kind == "date")
_FLAG = "IsManagementPosition"
_DEPARTMENT_CODE_LENGTH = 6
_DASH = r"\s+[-–](?:\s+|$)"


def clean_cells(
    written: pl.DataFrame, sources: dict[str, Source], dates: Dates, capacity: Capacity
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The line and the values of each row, and the faults found."""
    texts = [name for name in sources if name not in (*DATE_COLUMNS, _FLAG)]
    cells = written.select(
        "line", *(_text(written[name], sources[name].part, dates).alias(name) for name in texts)
    )
    problems = _text_problems(cells, capacity)
    faults = [
        fault_rows(written, HEADERS[name], cells.select(problem).to_series(), pl.col(name))
        for name, problem in problems.items()
    ]
    cells = cells.with_columns(
        pl.when(problem.is_null()).then(name).otherwise(pl.lit("")).alias(name)
        for name, problem in problems.items()
    )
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
    blanks = {"text": pl.lit(""), "date": pl.lit(None, pl.Date), "boolean": pl.lit(False)}
    if "WorkEmail" in cells.columns:
        parts = pl.col("WorkEmail").str.splitn("@", 2).struct
        is_address = pl.col("WorkEmail").str.contains("@", literal=True)
        cells = cells.with_columns(
            WorkEmailUserName=pl.when(is_address).then(parts[0]).otherwise(pl.lit("")),
            WorkEmailDomain=parts[1].fill_null(""),
        )
    return cells.with_columns(
        blanks[column.kind].alias(column.name)
        for column in EMPLOYEE_SNAPSHOT.columns
        if column.name not in cells.columns
    ).select(EMPLOYEE_SNAPSHOT.column_names)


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
    is_stripped = written.name == "DepartmentCode" and dates.look_resaved
    if is_stripped and _all_match(written, "^(?:0|[1-9][0-9]*)$"):
        return pl.when(cell == "").then(cell).otherwise(cell.str.zfill(_DEPARTMENT_CODE_LENGTH))
    return cell


def _all_match(written: pl.Series, pattern: str) -> bool:
    return written.unique().str.contains(f"^$|{pattern}").all()


def _text_problems(cells: pl.DataFrame, capacity: Capacity) -> dict[str, pl.Expr]:
    """For each column that may have bad cells, what is wrong with each: null for nothing."""
    texts = cells.drop("line")
    longest = texts.select(pl.all().str.len_bytes().max()).row(0, named=True)
    has_nul = texts.select(pl.all().str.contains("\0", literal=True).any()).row(0, named=True)
    problems = {}
    for name in texts.columns:
        cell, width = pl.col(name), capacity.widths.get(name, Width())
        checks = []
        if has_nul[name]:
            checks.append((cell.str.contains("\0", literal=True), "holds a NUL character"))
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
