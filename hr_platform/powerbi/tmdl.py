"""The semantic model as TMDL, Power BI's text format, and how it joins what a user has added.

In TMDL an object is a line, and its properties and children are the lines indented below it.
"""

import re
from collections.abc import Iterable, Mapping
from textwrap import indent

from hr_platform.powerbi.dax import LEADER_FILTERS, Measure
from hr_platform.powerbi.power_query import empty_query, table_query
from hr_platform.powerbi.semantic_model import RELATIONSHIPS, Column, Relationship, Table

# Each generated object has this annotation, with its name. Power BI keeps it when it saves.
MARK = "annotation GeneratedByHrPlatform = "
_TYPES = {
    "varchar": "string",
    "integer": "int64",
    "decimal": "double",
    "date": "dateTime",
    "boolean": "boolean",
}
_HEADING = re.compile(r"^\t*(\w+) ('(?:[^']|'')+'|[^\s=]+)", re.MULTILINE)


def generated_files(
    tables: Iterable[Table], measures: Iterable[Measure], expressions: Mapping[str, str]
) -> dict[str, str]:
    """The files that each run brings up to date, by their path in the model's definition."""
    files = {
        f"tables/{table.name}.tmdl": _generated(
            "table",
            table.name,
            *(_column(each) for each in (*table.columns, *table.keys)),
            _partition(table.name, table_query(table)),
            description=table.description,
        )
        for table in tables
    }
    # The measures have a table of their own, as none may be named like a column beside it.
    figures = _generated(
        "table",
        "Figures",
        *map(_measure, measures),
        _column(Column("unused", "varchar", "A table needs a column.", is_hidden=True)),
        _partition("Figures", empty_query("unused")),
    )
    shared = (_generated("expression", name, value=value) for name, value in expressions.items())
    return files | {
        "tables/Figures.tmdl": figures,
        "relationships.tmdl": "".join(map(_relationship, RELATIONSHIPS)),
        "expressions.tmdl": "".join(shared),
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


def merge(generated: str, saved: str) -> str:
    """A generated file, followed by the objects that the user has added to the saved one."""
    is_table = _heading(generated)[0] == "table"
    ours = set(map(_heading, _split(generated, depth=int(is_table))))
    added = [
        each
        for each in _split(saved, depth=int(is_table))
        if _heading(each) not in ours and not is_generated(each)
        # A second partition would count every row twice.
        if not is_table or _heading(each)[0] in ("column", "measure", "hierarchy")
    ]
    return generated + "".join(f"{each.rstrip()}\n\n" for each in added)


def is_generated(text: str) -> bool:
    """Whether an object is ours. One that the user has renamed is theirs."""
    return f"{MARK}{_heading(text)[1]}" in map(str.strip, text.splitlines())


def _split(text: str, depth: int) -> list[str]:
    """The objects and properties at one depth, each with the description above it."""
    tabs = "\t" * depth
    return re.findall(
        rf"^(?:{tabs}///.*\n)*{tabs}\w.*\n(?:(?:{tabs}[ \t].*|[ \t]*)\n)*",
        f"{text}\n",
        re.MULTILINE,
    )


def _heading(text: str) -> tuple[str, str]:
    """An object's kind and name."""
    found = _HEADING.search(text)
    return (found[1], found[2].strip("'")) if found else ("", "")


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


def _partition(table: str, query: str) -> str:
    return _object("partition", table, "mode: import", f"source{_assigned(query)}", value="m")


def _relationship(relationship: Relationship) -> str:
    return _generated(
        "relationship",
        f"Workforce to {relationship.table}",
        "" if relationship.is_unique else "toCardinality: many",
        f"fromColumn: Workforce.{_quoted(relationship.column)}",
        f"toColumn: {_quoted(relationship.table)}.{_quoted(relationship.column)}",
    )


def _generated(kind: str, name: str, *parts: str, value: str = "", description: str = "") -> str:
    return _object(kind, name, *parts, MARK + name, value=value, description=description)


def _object(kind: str, name: str, *parts: str, value: str = "", description: str = "") -> str:
    lines = [
        f"/// {' '.join(description.split())}" if description else "",
        f"{kind} {_quoted(name)}{_assigned(value) if value else ''}",
        *(indent(each.removesuffix("\n"), "\t") for each in parts),
    ]
    return "\n".join(filter(None, lines)) + "\n\n"


def _quoted(name: str) -> str:
    """Quoted only where Power BI does so: its `ref table Month` does not find `table 'Month'`."""
    return f"'{name}'" if " " in name else name


def _assigned(expression: str) -> str:
    return " =\n" + indent(expression, "\t\t") if "\n" in expression else f" = {expression}"
