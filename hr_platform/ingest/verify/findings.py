"""What `verify` reports, and the cures that it names."""

from dataclasses import dataclass
from datetime import date

LOAD, BACKFILL = "Run `hr-platform load`.", "Run `hr-platform backfill`."


@dataclass(frozen=True)
class Finding:
    """Something that was found. With a cure it is a difference, and without one only a remark."""

    subject: str
    text: str
    cure: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}. {self.cure}".strip()


def reload_date(day: date) -> str:
    """The cure for a date that differs."""
    return f"Run `hr-platform backfill --from {day} --to {day}`."
