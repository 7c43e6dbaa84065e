"""The semantic model as TMDL, Power BI's text format.

In TMDL an object is a line, and its properties and children are the lines indented below it.
"""

import json
import re
from collections.abc import Iterable, Sequence
from textwrap import indent

from hr_platform.lake.receipts import digest_of
from hr_platform.powerbi.dax import LEADER_FILTERS, Measure
from hr_platform.powerbi.power_query import Source, empty_query, mart_query, table_query
from hr_platform.powerbi.semantic_model import RELATIONSHIPS, Column, Relationship, Table

# The annotations by which a later run knows its own work. Power BI keeps them when it saves.
# On each generated object: the name that it was given.
MARK = "GeneratedByHrPlatform"
# On a table: the types of its generated columns, by name, as JSON.
COLUMN_TYPES = "HrPlatformColumns"
# On a parameter: a digest of the value that the settings gave it.
SETTING_DIGEST = "HrPlatformSetting"
_TYPES = {
    "varchar": "string",
    "integer": "int64",
    "decimal": "double",
    "date": "dateTime",
    "boolean": "boolean",
}


def generated_files(
    tables: Sequence[Table], measures: Iterable[Measure], source: Source
) -> dict[str, str]:
    """The files that each run brings up to date, by their path in the model's definition."""
    # The measures have a table of their own, as none may be named like a column beside it.
    unused = Column("unused", "varchar", "A table needs a column.", is_hidden=True)
    figures = _table("Figures", [unused], empty_query(unused.name), *map(_measure, measures))
    queries = {"ReadMart": source.read_mart} | {each.query: mart_query(each) for each in tables}
    expressions = [
        *(_parameter(name, value) for name, value in source.parameters.items()),
        *(_generated("expression", name, value=value) for name, value in queries.items()),
    ]
    return {
        **{
            f"tables/{each.name}.tmdl": _table(
                each.name, each.columns, table_query(each), description=each.description
            )
            for each in tables
        },
        "tables/Figures.tmdl": figures,
        "relationships.tmdl": "".join(map(_relationship, RELATIONSHIPS)),
        "expressions.tmdl": "".join(expressions),
    }


def starter_files() -> dict[str, str]:
    """The files that are written once, and are the user's from then on."""
    names = ("sign_in", "person_id")
    sign_ins = _object(
        "table",
        "Sign-in",
        *(_object("column", name, "dataType: string", f"sourceColumn: {name}") for name in names),
        _partition("Sign-in", empty_query(*names)),
        description="Yours to fill: each leader's Power BI sign-in, and their Associate ID.",
    )
    filters = (_object("tablePermission", name, value=dax) for name, dax in LEADER_FILTERS.items())
    return {
        "database.tmdl": "database\n\tcompatibilityLevel: 1604\n",
        "model.tmdl": _object(
            "model",
            "Model",
            "culture: en-US",
            "defaultPowerBIDataSourceVersion: powerBI_V3",
            # Power BI's own date tables would filter by days, which the marts do not have.
            "annotation __PBI_TimeIntelligenceEnabled = 0",
        ),
        "tables/Sign-in.tmdl": sign_ins,
        "roles/Leader.tmdl": _object("role", "Leader", "modelPermission: read", *filters),
    }


def quoted(name: str) -> str:
    """Quoted only where Power BI does so: its `ref table Month` does not find `table 'Month'`."""
    return "'" + name.replace("'", "''") + "'" if re.search(r"[\s.=:']", name) else name


def _table(
    name: str, columns: Sequence[Column], query: str, *measures: str, description: str = ""
) -> str:
    types = json.dumps({each.name: _TYPES[each.data_type] for each in columns})
    return _generated(
        "table",
        name,
        *measures,
        *map(_column, columns),
        _partition(name, query),
        f"annotation {COLUMN_TYPES} = {types}",
        description=description,
    )


def _column(column: Column) -> str:
    is_month = column.name == "month_start"
    formats = {"integer": "0", "date": "mmm yyyy" if is_month else "yyyy-mm-dd"}
    shown_as = formats.get(column.data_type)
    return _generated(
        "column",
        column.name,
        f"dataType: {_TYPES[column.data_type]}",
        "isHidden" if column.is_hidden else "",
        f"formatString: {shown_as}" if shown_as else "",
        "summarizeBy: none",
        f"sourceColumn: {column.name}",
        f"sortByColumn: {quoted(column.sort_by)}" if column.sort_by else "",
        description=column.description,
    )


def _measure(measure: Measure) -> str:
    return _generated(
        "measure",
        measure.name,
        f"formatString: {measure.format}" if measure.format else "isHidden",
        value=measure.expression,
        description=measure.description,
    )


def _parameter(name: str, value: str) -> str:
    digest = digest_of(value)
    return _generated("expression", name, f"annotation {SETTING_DIGEST} = {digest}", value=value)


def _partition(table: str, query: str) -> str:
    return _object("partition", table, "mode: import", f"source{_assigned(query)}", value="m")


def _relationship(relationship: Relationship) -> str:
    return _object(
        "relationship",
        f"Workforce to {relationship.table}",
        "" if relationship.is_unique else "toCardinality: many",
        f"fromColumn: Workforce.{quoted(relationship.column)}",
        f"toColumn: {quoted(relationship.table)}.{quoted(relationship.column)}",
    )


def _generated(kind: str, name: str, *parts: str, value: str = "", description: str = "") -> str:
    mark = f"annotation {MARK} = {name}"
    return _object(kind, name, *parts, mark, value=value, description=description)


def _object(kind: str, name: str, *parts: str, value: str = "", description: str = "") -> str:
    lines = [
        f"/// {' '.join(description.split())}" if description else "",
        f"{kind} {quoted(name)}{_assigned(value) if value else ''}",
        *(indent(each.removesuffix("\n"), "\t") for each in parts),
    ]
    return "\n".join(filter(None, lines)) + "\n\n"


def _assigned(expression: str) -> str:
    return " =\n" + indent(expression, "\t\t") if "\n" in expression else f" = {expression}"
