"""The console's words for columns, values and messages."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from hr_platform.marts.cuts import MEASURES, TEAM
from hr_platform.report.presentation import UNKNOWN, format_value

BEHIND = "These figures are out of date: they do not have the latest changes yet."
_TITLES = MEASURES | {
    TEAM: "Reporting line",
    "month_start": "Month",
    "person_id": "Associate ID",
    "position_id": "Position ID",
    "manager_person_id": "Manager",
    "cost_center": "Cost centre",
    "tenure_band": "Tenure",
    "closing_fte": "FTE",
    "closing_annual_pay": "Annual base pay",
    "what_to_do_in_adp": "What to do in ADP",
    "hire": "Hired",
    "rehire": "Rehired",
    "separation": "Left",
}
# Messages are written for the command line. These are the same steps in the console.
_STEPS = {
    r"Run `hr-platform release NAME --date [^`]*`": "Give its date when you release it",
    r'add --without ("[^"]*")': r"tick \1 under More options",
    r"`release` loads it": "releasing it loads it",
    r"remove the file with `hr-platform withdraw NAME --delete[^`]*`": "delete it on its own page",
}


def title(column: str) -> str:
    plain = re.sub("_(code|name)$", "", column)
    return _TITLES.get(column) or _TITLES.get(plain) or plain.replace("_", " ").capitalize()


def shown(value: Any, kind: Any = None) -> str:
    """A value as the report prints that `kind`, or else as its type suggests."""
    if kind == "money":
        return UNKNOWN if value is None else f"{value:,.0f}"
    if kind:
        return format_value(value, kind)
    match value:
        case None:
            return ""
        case bool():
            return "Yes" if value else "No"
        case datetime():
            return f"{format_value(value.astimezone(), 'day')}, {value.astimezone():%H:%M}"
        case date():
            return format_value(value, "day")
        case float() | Decimal():
            return f"{value:,.6f}".rstrip("0").removesuffix(".")
    return str(value)


def in_console(message: str) -> str:
    """A message with the console's steps in place of commands."""
    for command, step in _STEPS.items():
        message = re.sub(command, step, message)
    return message


def as_sentence(message: str) -> str:
    """A reason or a note as a sentence."""
    message = in_console(message)
    return message[:1].upper() + message[1:].removesuffix(".") + "."
