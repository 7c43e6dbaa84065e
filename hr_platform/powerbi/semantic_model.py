"""The model's tables and relationships, with the columns that dbt's YAML declares for the marts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import yaml

from hr_platform.marts.cuts import NAMED
from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.project import PROJECT_DIR
from hr_platform.schema.attributes import BUILT_IN, Attribute

PERSON_MONTHS = "fct_person_month"
# By the table's name, the kind of code that it names.
DIMENSIONS = {kind.replace("_", " ").capitalize(): kind for kind in NAMED.values()}
_BANDS = ("tenure_band", "age_band")


@dataclass(frozen=True)
class Column:
    name: str
    # dbt's data_type: varchar, integer, decimal, date or boolean.
    data_type: str
    description: str
    is_hidden: bool = False
    # For a column that the import adds to the mart's: a row's value, in Power Query's language M.
    formula: str = ""
    sort_by: str = ""


# An added column's name has a space, so that no attribute can have the same.
PERSON_MONTH_KEY = Column(
    "person month key",
    "varchar",
    "The month and the person, as one key.",
    is_hidden=True,
    formula='Date.ToText([month_start], "yyyyMM", "en-US") & [person_id]',
)
REFRESH_KEY = Column(
    "refresh key",
    "varchar",
    "The refresh of the marts that the row is from.",
    is_hidden=True,
    formula="Mart[Refresh]",
)


@dataclass(frozen=True)
class Table:
    name: str
    # The dbt model that it imports.
    mart: str
    description: str
    columns: tuple[Column, ...]

    @property
    def query(self) -> str:
        """The name of the generated query, with which the table's own query begins."""
        return f"{self.name} mart"


@dataclass(frozen=True)
class Relationship:
    """A filter on `table` reaches Workforce through the column that both have."""

    table: str
    column: str
    is_unique: bool = True


RELATIONSHIPS = (
    Relationship("Month", "month_start"),
    *(Relationship(name, f"{kind}_code") for name, kind in DIMENSIONS.items()),
    # An organisation is defined month by month, so the person alone would not do.
    Relationship("Reporting line", PERSON_MONTH_KEY.name, is_unique=False),
)


def model_tables(attributes: Iterable[Attribute], *, restricted: bool) -> list[Table]:
    """The tables that are imported. Workforce has the restricted attributes only on request."""
    marts = _declared_marts()

    def columns(name: str, mart: str) -> list[Column]:
        declared = (_column(name, each) for each in marts[mart]["columns"])
        return [column for each in declared for column in _with_sort_column(each)]

    def table(name: str, mart: str, *keys: Column) -> Table:
        description = marts[mart]["description"]
        return Table(name, mart, description, (*columns(name, mart), *keys, REFRESH_KEY))

    facts = [PERSON_MONTHS, RESTRICTED_MART] if restricted else [PERSON_MONTHS]
    declared = [each for mart in facts for each in columns("Workforce", mart)]
    own = [
        Column(each.name, each.kind.replace("text", "varchar"), "An attribute from hr.toml.")
        for each in attributes
        if each.name not in BUILT_IN and (restricted or not each.restricted)
    ]
    description, keys = marts[PERSON_MONTHS]["description"], (PERSON_MONTH_KEY, REFRESH_KEY)
    return [
        Table("Workforce", facts[-1], description, (*declared, *own, *keys)),
        table("Month", "dim_month"),
        *(table(name, f"dim_{kind}") for name, kind in DIMENSIONS.items()),
        table("Reporting line", "bridge_reporting_line", PERSON_MONTH_KEY),
    ]


@cache
def _declared_marts() -> dict[str, dict[str, Any]]:
    return {
        model["name"]: model
        for folder in ("marts", "restricted")
        for file in (PROJECT_DIR / "models" / folder).glob("*.yml")
        for model in yaml.safe_load(file.read_bytes())["models"]
    }


def _column(table: str, declared: dict[str, Any]) -> Column:
    """Amounts are hidden, since only the measures add them up rightly. So are keys."""
    name, data_type = declared["name"], declared["data_type"]
    is_amount = table == "Workforce" and data_type in ("integer", "decimal")
    is_key = table in ("Workforce", "Reporting line") and any(
        each.column == name for each in RELATIONSHIPS
    )
    return Column(name, data_type, declared["description"], is_hidden=is_amount or is_key)


def _with_sort_column(column: Column) -> list[Column]:
    """Bands sort by their first number, or "10 years or more" would come before "3 to 4 years"."""
    if column.name not in _BANDS:
        return [column]
    order = Column(
        f"{column.name} order",
        "integer",
        "The years with which the band begins.",
        is_hidden=True,
        formula=f'try Number.FromText(Text.BeforeDelimiter([{column.name}], " ")) otherwise 0',
    )
    return [replace(column, sort_by=order.name), order]
