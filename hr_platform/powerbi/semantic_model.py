"""The model's tables and relationships, with the columns that dbt's YAML declares for the marts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.project import PROJECT_DIR
from hr_platform.schema.attributes import BUILT_IN, Attribute

PERSON_MONTHS = "fct_person_month"
DIMENSIONS = {
    "Department": "department",
    "Location": "location",
    "Payroll company": "payroll_company",
    "Cost center": "cost_center",
    "Job function": "job_function",
}


@dataclass(frozen=True)
class Column:
    name: str
    # dbt's data_type: varchar, integer, decimal, date or boolean.
    data_type: str
    description: str
    is_hidden: bool = False


# The columns that the import adds. No attribute's name has a space, so none can be the same.
PERSON_MONTH_KEY = Column(
    "person month key", "varchar", "The month and the person, as one key.", is_hidden=True
)
REFRESH_KEY = Column(
    "refresh key", "varchar", "The refresh of the marts that the row is from.", is_hidden=True
)


@dataclass(frozen=True)
class Table:
    name: str
    # The dbt model that it imports.
    mart: str
    description: str
    columns: tuple[Column, ...]
    keys: tuple[Column, ...]


@dataclass(frozen=True)
class Relationship:
    """A filter on `table` reaches Workforce through the column that both have."""

    table: str
    column: str
    is_unique: bool = True


RELATIONSHIPS = (
    Relationship("Month", "month_start"),
    *(Relationship(name, f"{code}_code") for name, code in DIMENSIONS.items()),
    # An organisation is defined month by month, so the person alone would not do.
    Relationship("Reporting line", PERSON_MONTH_KEY.name, is_unique=False),
)


def model_tables(attributes: Iterable[Attribute], *, restricted: bool) -> list[Table]:
    """The tables that are imported. Workforce has the restricted attributes only on request."""
    marts = {
        model["name"]: model
        for folder in ("marts", "restricted")
        for file in (PROJECT_DIR / "models" / folder).glob("*.yml")
        for model in yaml.safe_load(file.read_bytes())["models"]
    }

    def columns(name: str, mart: str) -> list[Column]:
        return [_column(name, each) for each in marts[mart]["columns"]]

    def table(name: str, mart: str, *keys: Column) -> Table:
        description = marts[mart]["description"]
        return Table(name, mart, description, tuple(columns(name, mart)), (*keys, REFRESH_KEY))

    facts = [PERSON_MONTHS, RESTRICTED_MART] if restricted else [PERSON_MONTHS]
    declared = [each for mart in facts for each in columns("Workforce", mart)]
    own = [
        Column(each.name, each.kind.replace("text", "varchar"), "An attribute from hr.toml.")
        for each in attributes
        if each.name not in BUILT_IN and (restricted or not each.restricted)
    ]
    description, keys = marts[PERSON_MONTHS]["description"], (PERSON_MONTH_KEY, REFRESH_KEY)
    return [
        Table("Workforce", facts[-1], description, (*declared, *own), keys),
        table("Month", "dim_month"),
        *(table(name, f"dim_{code}") for name, code in DIMENSIONS.items()),
        table("Reporting line", "bridge_reporting_line", PERSON_MONTH_KEY),
    ]


def _column(table: str, declared: dict[str, Any]) -> Column:
    """An amount is hidden, being right only through its measure. So is a key to another table."""
    name, data_type = declared["name"], declared["data_type"]
    is_amount = table == "Workforce" and data_type in ("integer", "decimal")
    is_key = table in ("Workforce", "Reporting line") and any(
        each.column == name for each in RELATIONSHIPS
    )
    return Column(name, data_type, declared["description"], is_hidden=is_amount or is_key)
