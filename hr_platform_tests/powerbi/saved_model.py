"""Reads a written project's TMDL back, and imports the marts as its queries say."""

import re
from dataclasses import dataclass, field
from textwrap import dedent

NAME = r"'[^']+'|[^\s=.:]+"


@dataclass
class Node:
    kind: str
    name: str = ""
    value: str = ""
    children: list = field(default_factory=list)

    def all(self, kind):
        found = [each for each in self.children if each.kind == kind]
        assert len({each.name.lower() for each in found}) == len(found), f"a {kind} is there twice"
        return {each.name: each for each in found}

    def get(self, kind):
        return next((each.value for each in self.children if each.kind == kind), None)


def parse(text):
    nodes = []
    for line, below in re.findall(r"^(\w.*)\n((?:\t.*\n|\n)*)", f"{text}\n", re.MULTILINE):
        kind, name, value = re.fullmatch(rf"(\w+)(?: ({NAME}))?(?:(?::| =) ?(.*))?", line).groups()
        if value == "":
            value = re.match(r"(?:\t\t.*\n)+", below)[0]
            value, below = dedent(value), below.removeprefix(value)
        children = parse(re.sub(r"^\t", "", below, flags=re.MULTILINE))
        nodes.append(Node(kind, (name or "").strip("'"), value or "", children))
    return nodes


class Model:
    def __init__(self, project):
        files = sorted((project / "HR.SemanticModel" / "definition").rglob("*.tmdl"))
        root = Node("root", children=[n for each in files for n in parse(each.read_text("utf-8"))])
        self.tables, self.roles = root.all("table"), root.all("role")
        self.expressions = {name: each.value for name, each in root.all("expression").items()}
        self.measures = {
            name: each.value
            for table in self.tables.values()
            for name, each in table.all("measure").items()
        }
        # The table and column that is filtered, the pair that filters it, and if that is unique.
        self.relationships = [
            (_column(r.get("fromColumn")), _column(r.get("toColumn")), not r.get("toCardinality"))
            for r in root.all("relationship").values()
        ]

    def types(self, table):
        return {name: c.get("dataType") for name, c in self.tables[table].all("column").items()}

    def query(self, table):
        (partition,) = self.tables[table].all("partition").values()
        return partition.get("source")

    def mart(self, table):
        found = re.search(r'ReadMart\("(\w+)"\)', self.query(table))
        return found and found[1]

    def import_into(self, database, marts):
        """No engine runs M here, so this follows each query's mart, columns and added keys."""
        for table in self.tables:
            query = self.query(table)
            if not self.mart(table):
                columns = ", ".join(
                    f"{name} varchar" for name in re.findall(r"(\w+) = text", query)
                )
                database.execute(f'create table "{table}" ({columns})')
                continue
            selected = [f'"{name}"' for name in re.findall(r'\{"(\w+)", ', query)]
            for name, value in re.findall(r'AddColumn\(\w+, "(.+?)", each (.+), type text', query):
                parts = ", ".join(re.findall(r"(?<!\w)\[(\w+)\]", value)) or "'a refresh'"
                selected.append(f'concat({parts}) as "{name}"')
            rows = database.from_arrow(marts.read(self.mart(table)).to_arrow())
            rows.select(", ".join(selected)).create(f'"{table}"')


def _column(reference):
    return tuple(
        each.strip("'") for each in re.fullmatch(rf"({NAME})\.({NAME})", reference).groups()
    )
