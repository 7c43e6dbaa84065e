"""Turns the simulated positions into the columns of an ADP export."""

from datetime import date
from itertools import product
from operator import attrgetter

import polars as pl

from hr_platform.sample import company
from hr_platform.sample.draws import RandomDraws, look_up
from hr_platform.sample.staffing import IS_EMPLOYEE, START, is_hourly

_IS_HOURLY = is_hourly(pl.col("job")) & pl.col("seat").is_null()


def export_rows(
    positions: pl.LazyFrame, day: date, draws: RandomDraws, attributes: bool
) -> pl.LazyFrame:
    """The export of `day`. `draws` are by person, so that a person's details never change."""
    columns = _script_columns(day, draws) | (_attribute_columns(day, draws) if attributes else {})
    return _with_names(positions, day, draws).select(**columns)


def _zero_padded(number: pl.Expr, width: int) -> pl.Expr:
    return number.cast(pl.String).str.zfill(width)


def _text_if(condition: pl.Expr, yes: str, no: str) -> pl.Expr:
    return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))


def _department_field(field: str) -> pl.Expr:
    return look_up(pl.col("department"), map(attrgetter(field), company.DEPARTMENTS))


def _with_names(positions: pl.LazyFrame, day: date, draws: RandomDraws) -> pl.LazyFrame:
    """The positions that ADP knows of on `day`, with their holders' and managers' names."""
    named = (
        positions.filter(pl.col("listed") <= day)
        .with_columns(
            first=draws.choice("first name", company.WOMENS_NAMES + company.MENS_NAMES),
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


def _title() -> pl.Expr:
    titles = (
        level.format(
            grade=grade,
            job=each.job.title,
            department=each.name,
            executive=each.unit.executive_title,
        )
        for each, level, grade in product(company.DEPARTMENTS, company.LEVELS, company.GRADES)
    )
    job_and_level = pl.col("job") * len(company.LEVELS) + pl.col("level")
    return look_up(job_and_level * len(company.GRADES) + pl.col("grade"), titles)


def _salary(day: date, draws: RandomDraws) -> pl.Expr:
    """The pay for the position's hours, as of the last review before `day` or the exit."""
    usual = look_up(pl.col("job"), (each.salary for each in company.JOBS))
    full_time = (
        pl.when(pl.col("level") == company.STAFF)
        .then(usual * look_up(pl.col("grade"), company.GRADES.values()))
        .otherwise(usual + look_up(pl.col("level"), company.LEVELS.values()))
    )
    last_paid = pl.min_horizontal("exit", pl.lit(day))
    reviewed = last_paid.dt.year() - (last_paid.dt.month() < company.REVIEW_MONTH)
    yearly_rise = 1.02 + 0.025 * draws.fraction("rise")
    personal = (0.92 + 0.16 * draws.fraction("pay")) * yearly_rise ** (reviewed - 2025)
    return full_time * personal * pl.col("fte")


def _dollars(amount: pl.Expr) -> pl.Expr:
    """An amount under a million, to the half dollar, as in $71,234.50."""
    cents = (amount * 2).cast(pl.Int64) * 50
    digits = _zero_padded(cents, 8)
    thousands, units = digits.str.slice(0, 3), digits.str.slice(3, 3)
    whole = pl.format("{},{}", thousands, units).str.strip_chars_start("0,")
    return pl.format("${}.{}", whole, digits.str.slice(6))


def _attribute_columns(day: date, draws: RandomDraws) -> dict[str, pl.Expr]:
    reason = pl.when(pl.col("exit_entered") <= day).then("reason")
    flags = dict.fromkeys(company.VOLUNTARY_REASONS, "Voluntary")
    flags |= dict.fromkeys(company.INVOLUNTARY_REASONS, "Involuntary")
    is_primary = (pl.col("kind") != "second") & reason.ne_missing(company.TRANSFERRED)
    is_remote = look_up(pl.col("location"), (code == "REM" for code, _, _ in company.LOCATIONS))
    return {
        "Business Unit Description": _department_field("unit.name"),
        "FTE": pl.when(~draws.chance("no fte", 0.02)).then("fte"),
        "Primary Position": _text_if(is_primary, "Yes", "No"),
        "Voluntary/Involuntary Termination Flag": reason.replace_strict(flags, default=None),
        "Job Change Reason Description": pl.col("change"),
        "Annual Salary": pl.when(IS_EMPLOYEE).then(_dollars(_salary(day, draws))),
        "Gender": pl.when(draws.chance("no gender", 0.03))
        .then(pl.lit("Not Specified"))
        .otherwise(_text_if(pl.col("first").is_in(company.WOMENS_NAMES), "Female", "Male")),
        "Race Description": pl.when(~draws.chance("no race", 0.04)).then(
            draws.weighted_choice("race", company.RACES)
        ),
        "Birth Date": pl.col("born"),
        "Work Pattern": pl.when(is_remote)
        .then(pl.lit("Remote"))
        .otherwise(_text_if(_IS_HOURLY | draws.chance("on site", 0.3), "On site", "Hybrid")),
    }


def _script_columns(day: date, draws: RandomDraws) -> dict[str, pl.Expr]:
    """The 35 columns that the old script reads."""
    person, seat, location = pl.col("person"), pl.col("seat"), pl.col("location")
    has_left = pl.col("exit_entered") <= day
    reason = pl.when(has_left).then("reason")
    function = look_up(pl.col("job"), (each.function_code for each in company.JOBS))
    mailbox = pl.format("{}{}", pl.col("last").str.to_lowercase(), person)
    return {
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
        .then(_text_if(reason == company.RETIRED, "Retired", "Terminated"))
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
        "Job Function Code": function,
        "Job Function Description": function.replace(company.JOB_FUNCTIONS),
        "Location Code": look_up(location, (code for code, _, _ in company.LOCATIONS)),
        "Location Description": look_up(location, (name for _, name, _ in company.LOCATIONS)),
        "Regular Pay Rate Code": _text_if(_IS_HOURLY, "H", "S"),
        "Regular Pay Rate Description": _text_if(_IS_HOURLY, "Hourly", "Salary"),
        "Job Title Description": _title(),
        "Job Class Description": pl.when(seat.is_not_null())
        .then(pl.lit("Management"))
        .otherwise(_text_if(_IS_HOURLY, "Operative", "Professional")),
        "This is a Management position": _text_if(seat.is_not_null(), "Yes", "No"),
        "Reports To Name": pl.col("manager"),
        "Reports To Position ID": pl.col("manager_id"),
        "Worker Category Code": pl.when(pl.col("kind") == "seasonal")
        .then(pl.lit("T"))
        .otherwise(pl.coalesce("contract", _text_if(pl.col("fte") < 1, "P", "F"))),
        "Assigned Shift Description": _text_if(
            _IS_HOURLY & draws.chance("shift", 0.3), "Night", "Day"
        ),
        "FLSA Description": _text_if(_IS_HOURLY, "Non-exempt", "Exempt"),
        "Work Contact: Work Email": mailbox + f"@{company.WORK_DOMAIN}",
        # 555-0100 to 555-0199 are set aside for fiction.
        "Work Contact: Work Phone": "(614) 555-01" + _zero_padded(person % 100, 2),
        "Personal Contact: Personal Email": mailbox + f"@{company.HOME_DOMAIN}",
        "Personal Contact: Personal Mobile": "(775) 555-01" + _zero_padded(person * 7 % 100, 2),
    }
