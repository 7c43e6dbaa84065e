"""How the report presents things: its terms, its labels, its values and the shape of a table.

The page and the workbook share these, so that both say the same.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

Row = dict[str, Any]
# What a value is, which decides how it is formatted.
Kind = Literal["text", "count", "change", "decimal", "percent", "month", "day"]

# What stands for a number or a date that is not known.
UNKNOWN = "–"

TERMS = {
    "Headcount": "People employed when the day ends, those on leave included. Someone with two "
    "positions counts once, in the primary one or else the one held longest.",
    "FTE": "Full-time equivalents: the sum of the FTE that ADP gives for each position.",
    "Hires and separations": "Employments that start, and that end by a termination. A transfer "
    "between payroll companies is neither.",
    "Appeared and vanished": "People who entered or left ADP's export with no hire or termination "
    "to explain it.",
    "Turnover": "Exits (separations and vanished) over the average daily headcount. It is never "
    "scaled up to a year.",
    "Retention": "The share of the opening headcount that is still employed, without a break, "
    "when the month ends.",
    "Snapshot": "One day's export from ADP. Nothing dated after the newest one counts yet, "
    "except that one of a month's last weekday closes that month.",
    "Restated": "Changed since the snapshot that closed the month, usually by a late entry in ADP.",
    "Reconstructed": "A month before the first snapshot, worked out from hire and termination "
    "dates. It misses anyone whom ADP no longer lists.",
    f"A dash ({UNKNOWN})": "Unknown: the exports cannot show the figure, or there is nobody to "
    "measure it on. It does not mean zero.",
}

RESTATEMENT_CAUSES = {
    "late_hire": "hire entered late",
    "late_termination": "termination entered late",
    "rescinded_termination": "termination withdrawn or moved",
    "start_corrected": "start date corrected",
    "no_start_date": "no hire date in the export",
    "start_moved": "start date moved without an exit",
    "position_reused": "position already had its next holder",
    "no_show": "hire that never started",
    "gap_closed": "short break closed",
    "missing_from_snapshot": "missing from that snapshot",
    "appeared_later": "appeared later",
    "undated_termination": "termination without a date",
    "category_changed": "worker category changed",
    "id_changed": "identifier changed",
}

PROBLEMS = {
    "vanished": "Gone without a termination",
    "undated_termination": "Terminated without a date",
    "no_start_date": "No hire date",
    "start_moved": "Start date moved without an exit",
    "unknown_status": "Unknown status",
    "manager_left": "Manager has left",
    "manager_missing": "Manager not in the export",
    "reports_to_self": "Reports to itself",
    "reporting_loop": "In a reporting loop",
    "unusual_email_domain": "Unusual work e-mail domain",
}


class Column(NamedTuple):
    """A column of a table. `key` finds its value in each row."""

    key: str
    label: str
    kind: Kind = "count"
    # In the workbook only.
    detail: bool = False
    # Drawn with a bar on the page.
    bar: bool = False
    # Left out where it is zero or empty throughout.
    optional: bool = False


@dataclass(frozen=True)
class Table:
    """A table of the report, ready for the page or the workbook to show."""

    title: str
    note: str
    columns: list[Column]
    # A row whose `indented` is true is a part of the unindented row above it.
    rows: list[Row]
    when_empty: str = ""
    total: Row | None = None

    @property
    def columns_in_use(self) -> list[Column]:
        return [
            column
            for column in self.columns
            if not column.optional or any(row[column.key] for row in self.rows)
        ]


def format_value(value: Any, kind: Kind) -> str:
    """A value as the report prints it. A missing number or date is a dash."""
    if value is None:
        return "" if kind == "text" else UNKNOWN
    match kind:
        case "count":
            return f"{value:,}"
        case "change":
            return f"{value:+,}".replace("-", "−") if value else "0"
        case "decimal":
            return f"{value:,.1f}"
        case "percent":
            return f"{value:.1%}"
        case "month":
            return f"{value:%b %Y}"
        case "day":
            return f"{value.day} {value:%b %Y}"
    return str(value)


def format_count(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun, such as "no hire", "1 hire" or "2 hires"."""
    noun = one if number == 1 else many or f"{one}s"
    return f"{number:,} {noun}" if number else f"no {noun}"


def format_months(first: date, last: date) -> str:
    """Such as "Jan 2025 to Mar 2025", or one month alone."""
    return f"{first:%b %Y}" if first == last else f"{first:%b %Y} to {last:%b %Y}"
