"""One view of Explore, and its address."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self
from urllib.parse import urlencode

import polars as pl
from starlette.datastructures import QueryParams

from hr_platform.errors import UsageError
from hr_platform.marts.cuts import MEASURES, TEAM, Cut

MONTH = "month_start"
_DEFAULT_MONTHS = 12
_MOMENTS = {
    "opening_headcount": "start",
    **dict.fromkeys(["closing_headcount", "fte", "without_fte"], "close"),
}


@dataclass(frozen=True)
class View:
    measure: str
    first: date
    last: date
    # Up to two attributes, of which one may be MONTH.
    by: tuple[str, ...] = ()
    # Attributes and their values. Several values of one attribute are alternatives.
    filters: tuple[tuple[str, Any], ...] = ()
    leader: str | None = None

    @classmethod
    def parse(
        cls, query: QueryParams, months: list[date], attributes: Mapping[str, pl.DataType]
    ) -> Self:
        """The view at an address. It may use only these months and attributes."""
        measure = query.get("measure", "closing_headcount")
        if measure not in MEASURES:
            raise UsageError("There is no such measure. Choose one in Explore.")
        first, last = sorted(
            [
                parse_month(query.get("from"), months, months[-_DEFAULT_MONTHS:][0]),
                parse_month(query.get("to"), months, months[-1]),
            ]
        )
        by = tuple(
            dict.fromkeys(filter(None, query.getlist("by") if query else ["department_code"]))
        )
        wheres = [each.partition(":") for each in query.getlist("where") if each]
        used = ({*by} - {MONTH}) | {name for name, _, _ in wheres}
        if len(by) > 2 or not used <= attributes.keys():
            raise UsageError("That attribute is not available. Choose one or two in Explore.")
        filters = ((n, _typed(text, attributes[n]) if colon else None) for n, colon, text in wheres)
        return cls(
            measure, first, last, by, tuple(dict.fromkeys(filters)), query.get("leader") or None
        )

    @property
    def attributes(self) -> set[str]:
        return {*self.by, *(name for name, _ in self.filters)} - {MONTH}

    @property
    def moment(self) -> str | None:
        """The end of the period at which the measure is taken, unless it covers all of it."""
        return _MOMENTS.get(self.measure)

    @property
    def fields(self) -> list[tuple[str, str]]:
        """The filters and the leader, as the hidden fields of Explore's form."""
        fields = [("where", where(name, value)) for name, value in self.filters]
        return fields + ([("leader", self.leader)] if self.leader else [])

    @property
    def query(self) -> str:
        period = [("from", f"{self.first:%Y-%m}"), ("to", f"{self.last:%Y-%m}")]
        by = [("by", each) for each in self.by]
        return urlencode([("measure", self.measure), *by, *period, *self.fields])

    def cut(self, *, restricted: bool) -> Cut:
        filters: dict[str, list[object]] = {}
        for name, value in self.filters:
            filters.setdefault(name, []).append(value)
        by = [each for each in self.by if each != MONTH]
        return Cut(self.first, self.last, by, MONTH in self.by, filters, self.leader, restricted)

    def within(self, group: Mapping[str, Any]) -> Self:
        """The view of one group's figure alone."""
        kept = [each for each in self.filters if each[0] not in group]
        filters = (*kept, *(each for each in group.items() if each[0] != MONTH))
        first, last = group.get(MONTH, self.first), group.get(MONTH, self.last)
        return replace(self, first=first, last=last, by=(), filters=filters)

    def without(self, name: str, value: object) -> Self:
        return replace(self, filters=tuple(e for e in self.filters if e != (name, value)))

    def under(self, leader: str | None) -> Self:
        """The view of another leader's organisation, less any filter on the last one's teams."""
        return replace(self, leader=leader, filters=tuple(e for e in self.filters if e[0] != TEAM))


def where(name: str, value: object) -> str:
    """A filter as it stands in an address. An empty value has no colon."""
    return name if value is None else f"{name}:{value}"


def parse_month(text: str | None, months: list[date], default: date) -> date:
    if not text:
        return default
    if month := {f"{each:%Y-%m}": each for each in months}.get(text):
        return month
    raise UsageError(f"The figures run from {months[0]:%B %Y} to {months[-1]:%B %Y}.")


def _typed(text: str, dtype: pl.DataType) -> object:
    if dtype == pl.Boolean:
        value: object = {"True": True, "False": False}.get(text)
    elif dtype == pl.Date:
        value = pl.Series([text]).str.to_date("%Y-%m-%d", strict=False).item()
    else:
        value = pl.Series([text]).cast(dtype, strict=False).item()
    if value is None:
        raise UsageError("A filter has a value that its attribute cannot have. Choose it again.")
    return value
