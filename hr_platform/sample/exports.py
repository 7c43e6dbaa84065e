"""Writes the invented company as ADP would export it."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from hr_platform.errors import UsageError
from hr_platform.sample import company
from hr_platform.sample.workforce import (
    CHIEF_SEAT,
    LAST_DAY,
    START,
    RandomDraws,
    Workforce,
    look_up,
)

MAX_PEOPLE = 5_000_000
MAX_YEARS = 100


def write_exports(
    folder: Path, *, people: int, snapshots: int, seed: int, daily: bool = False
) -> Iterator[Path]:
    """Write one export for each month end (or day) up to the end of 2025, oldest first.

    The first file has `people` rows. The same arguments give the same bytes.
    """
    most = MAX_YEARS * (365 if daily else 12)
    if not 1 <= people <= MAX_PEOPLE:
        raise UsageError(f"The number of people must be from 1 to {MAX_PEOPLE:,}.")
    if not 1 <= snapshots <= most:
        raise UsageError(f"The number of snapshots must be from 1 to {most:,}.")
    days = _snapshot_days(snapshots, daily)
    workforce = Workforce(people, days[0], seed)
    folder.mkdir(parents=True, exist_ok=True)
    for day in days:
        if day > workforce.day:
            workforce.advance(day)
        path = folder / f"InventedEmployees_{day:%Y%m%d}_060000.csv"
        # Written under a temporary name, so that a watched folder never shows half an export.
        partial = folder / f".{path.name}.tmp"
        _export(workforce.positions.lazy(), day, RandomDraws(str(seed), key="person")).sink_csv(
            partial, include_bom=True, line_terminator="\r\n", date_format="%m/%d/%Y"
        )
        yield partial.replace(path)


def _snapshot_days(count: int, daily: bool) -> list[date]:
    days = [LAST_DAY]
    while len(days) < count:
        days.append(days[-1] - timedelta(days=1 if daily else days[-1].day))
    return days[::-1]


def _zero_padded(number: pl.Expr, width: int) -> pl.Expr:
    return number.cast(pl.String).str.zfill(width)


def _text_if(condition: pl.Expr, yes: str, no: str) -> pl.Expr:
    return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))


def _department_field(field: str) -> pl.Expr:
    return look_up(pl.col("department"), (getattr(d, field) for d in company.DEPARTMENTS))


def _with_names(positions: pl.LazyFrame, day: date, draws: RandomDraws) -> pl.LazyFrame:
    """The positions that ADP knows of on `day`, with their holders' and managers' names."""
    named = (
        positions.filter(pl.col("listed") <= day)
        .with_columns(
            first=draws.choice("first name", company.FIRST_NAMES),
            last=draws.choice("surname", company.SURNAME_STARTS)
            + draws.choice("surname end", company.SURNAME_ENDS),
            payroll=look_up(pl.col("company"), company.PAYROLL_COMPANIES),
            file_number=_zero_padded(pl.col("number"), 6),
        )
        .with_columns(position=pl.col("payroll") + pl.col("file_number"))
    )
    managers = (
        named.filter(pl.col("seat").is_not_null(), day >= START)
        .sort("number")
        .unique("seat", keep="last")
        .select(boss="seat", manager=pl.format("{}, {}", "last", "first"), manager_id="position")
    )
    return named.join(managers, on="boss", how="left", maintain_order="left")


def _export(positions: pl.LazyFrame, day: date, draws: RandomDraws) -> pl.LazyFrame:
    person, seat, location = pl.col("person"), pl.col("seat"), pl.col("location")
    has_left = pl.col("exit_entered") <= day
    reason = pl.when(has_left).then("reason")
    hourly = _department_field("hourly") & seat.is_null()
    mailbox = pl.format("{}{}", pl.col("last").str.to_lowercase(), person)
    title = (
        pl.when(seat == CHIEF_SEAT)
        .then(pl.lit("Chief Executive"))
        .when(seat.is_not_null())
        .then(
            _department_field("name") + _text_if(pl.col("boss") == CHIEF_SEAT, " Head", " Manager")
        )
        .otherwise(look_up(pl.col("grade"), company.GRADES) + _department_field("title"))
    )
    columns = {
        "Associate ID": "INV" + _zero_padded(person, 7),
        "Position ID": pl.col("position"),
        "File Number": pl.col("file_number"),
        "Payroll Company Code": pl.col("payroll"),
        "Legal First Name": pl.col("first"),
        "Preferred First Name": pl.col("first").replace_strict(
            company.PREFERRED_NAMES, default=None
        ),
        "Last Name": pl.col("last"),
        "Position Status": pl.when(has_left)
        .then(_text_if(reason == "RET", "Retired", "Terminated"))
        .otherwise(_text_if(pl.col("leave_ends") > day, "Leave", "Active")),
        "Hire Date": pl.col("hired"),
        "Rehire Date": pl.col("rehired"),
        "Termination Date": pl.when(has_left & ~pl.col("undated")).then("exit"),
        "Termination Reason Code": reason,
        "Termination Reason Description": reason.replace(company.REASON_DESCRIPTIONS),
        "Home Department Code": _department_field("code"),
        "Home Department Description": _department_field("name"),
        "Home Cost Number Code": pl.col("department") * 10 + 4010,
        "Home Cost Number Description": _department_field("name") + " costs",
        "Job Function Code": _department_field("function_code"),
        "Job Function Description": _department_field("function"),
        "Location Code": look_up(location, (code for code, _, _ in company.LOCATIONS)),
        "Location Description": look_up(location, (name for _, name, _ in company.LOCATIONS)),
        "Regular Pay Rate Code": _text_if(hourly, "H", "S"),
        "Regular Pay Rate Description": _text_if(hourly, "Hourly", "Salary"),
        "Job Title Description": title,
        "Job Class Description": pl.when(seat.is_not_null())
        .then(pl.lit("Management"))
        .otherwise(_text_if(hourly, "Operative", "Professional")),
        "This is a Management position": _text_if(seat.is_not_null(), "Yes", "No"),
        "Reports To Name": pl.col("manager"),
        "Reports To Position ID": pl.col("manager_id"),
        "Worker Category Code": pl.col("kind").replace(
            {"main": "F", "second": "P", "seasonal": "T"}
        ),
        "Assigned Shift Description": _text_if(hourly & draws.chance("shift", 0.3), "Night", "Day"),
        "FLSA Description": _text_if(hourly, "Non-exempt", "Exempt"),
        "Work Contact: Work Email": mailbox + f"@{company.WORK_DOMAIN}",
        # 555-0100 to 555-0199 are set aside for fiction.
        "Work Contact: Work Phone": "(614) 555-01" + _zero_padded(person % 100, 2),
        "Personal Contact: Personal Email": mailbox + f"@{company.HOME_DOMAIN}",
        "Personal Contact: Personal Mobile": "(775) 555-01" + _zero_padded(person * 7 % 100, 2),
    }
    return _with_names(positions, day, draws).select(**columns)
