"""Keeps a quarter's reasons as they were first shown.

Worked out again after any correction, they would differ by a few leavers, and tell why those left.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Self

import polars as pl
from pydantic import BaseModel, ValidationError

from hr_platform.errors import PlatformError
from hr_platform.lake.lake import Lake
from hr_platform.lake.store import TakenError
from hr_platform.report.figures import Figures
from hr_platform.report.reasons import Reasons

_SEPARATIONS = {"reason_class": str, "reason_name": str, "exits": int}
_COUNTS = {"code": str, "name": str, "exits": int, "voluntary_exits": int}
_VOLUNTARY = _COUNTS | {"voluntary_rate": float}


class _Record(BaseModel):
    """The protected rows, which hold no more than the page does."""

    separations: list[tuple[str | None, str | None, int]]
    voluntary_kind: str
    voluntary: list[tuple[str | None, str | None, int, int, float | None]]

    @classmethod
    def of(cls, reasons: Reasons) -> Self:
        return cls(
            separations=reasons.separations.select(*_SEPARATIONS).sort(*_SEPARATIONS).rows(),
            voluntary_kind=reasons.voluntary_kind,
            voluntary=reasons.voluntary.select(*_VOLUNTARY).rows(),
        )

    def in_place_of(self, today: Reasons) -> Reasons:
        """The stored reasons, with the exits gained or lost since then counted as late."""
        separations = pl.DataFrame(self.separations, _SEPARATIONS, orient="row")
        since = int(today.separations["exits"].sum()) - int(separations["exits"].sum())
        voluntary = pl.DataFrame(self.voluntary, _VOLUNTARY, orient="row")
        return Reasons(separations, self.voluntary_kind, voluntary, today.entered_late + since)


def with_settled_reasons(figures: Figures, lake: Lake) -> Figures:
    """The figures with their quarter's reasons as first shown. The first call stores them.

    Figures as of an earlier day are a fresh installation's, so they neither store nor take any.
    """
    company, as_of = figures.company, figures.setting.as_of
    if not (company and company.reasons):
        return figures
    path = f"{lake.settings.reports_folder}/monthly/{figures.month:%Y-%m}.reasons.json"
    today = _Record.of(company.reasons)
    if not lake.store.stat(path):
        if as_of or not today.separations:
            return figures
        with suppress(TakenError):
            lake.store.write(path, today.model_dump_json().encode())
    settled = _read(lake, path)
    if not as_of:
        company = replace(company, reasons=settled.in_place_of(company.reasons))
    advice = [] if settled.separations == today.separations else [_advice(figures, lake, path)]
    return replace(figures, company=company, advice=[*figures.advice, *advice])


def _read(lake: Lake, path: str) -> _Record:
    try:
        return _Record.model_validate_json(lake.store.read(path))
    except ValidationError:
        raise PlatformError(
            f"{lake.address(path)} is damaged. Restore it from a backup, or delete it to have "
            "the quarter's reasons worked out again."
        ) from None


def _advice(figures: Figures, lake: Lake, path: str) -> str:
    risk = "Whoever has both versions may be able to tell why someone left."
    if figures.setting.as_of:
        return f"These reasons for leaving differ from those first shown for the quarter. {risk}"
    return (
        "The reasons for leaving are as first shown, and today's files or settings would give "
        f"others. To have those, delete {lake.address(path)}. {risk}"
    )
