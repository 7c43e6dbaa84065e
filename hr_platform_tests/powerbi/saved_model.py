"""Reads a written project's TMDL back, and imports the marts as its queries say."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from textwrap import dedent

from hr_platform.lake.gold import Gold, Refresh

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

    def own_query(self, table):
        (partition,) = self.tables[table].all("partition").values()
        return partition.get("source")

    def query(self, table):
        """The table's query or, where that refers to a shared one, the shared one."""
        shared = re.search(r'Source = #"(.+?)"', self.own_query(table))
        return self.expressions[shared[1]] if shared else self.own_query(table)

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
            band = r'"(\w+ order)", each try Number.FromText\(Text.BeforeDelimiter\(\[(\w+)\], " "'
            for name, label in re.findall(band, query):
                number = f"try_cast(split_part({label}, ' ', 1) as integer)"
                selected.append(f'coalesce({number}, 0) as "{name}"')
            rows = database.from_arrow(marts.read(self.mart(table)).to_arrow())
            rows.select(", ".join(selected)).create(f'"{table}"')


def with_gold(lake):
    """The command only asks whether marts were published, so an empty refresh will do."""
    refresh = Refresh(id="0" * 32, published_at=datetime.now(UTC), built_from=None, marts={})
    lake.store.write(Gold(lake).pointer, refresh.model_dump_json().encode(), replace=True)
    return lake


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_text("utf-8") for each in files}


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")


def _column(reference):
    return tuple(
        each.strip("'") for each in re.fullmatch(rf"({NAME})\.({NAME})", reference).groups()
    )
