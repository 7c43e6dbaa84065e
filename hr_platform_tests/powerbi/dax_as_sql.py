"""Turns the model's own DAX into the SQL that it stands for, since no DAX engine runs on Linux.

It knows only the functions that the model uses, and fails on any other, or on an unknown name.
"""

from dataclasses import dataclass, replace
from functools import cache

from hr_platform_tests.services.programs import missing


@cache
def parse_dax(text):
    try:
        from pbi_parsers import dax
    except ImportError:
        missing("the DAX parser pbi-parsers", ".ci/run installs it")
    return dax.to_ast(text)


def kind_of(node):
    return type(node).__name__.removesuffix("Expression")


def function_of(node):
    return "".join(each.text for each in node.name_parts) if kind_of(node) == "Function" else None


@dataclass(frozen=True)
class Context:
    """DAX's filter context. A filter is a table, a column and a condition in SQL."""

    model: object
    filters: tuple = ()
    # A role's filters, which no function removes.
    secured: tuple = ()
    sign_in: str = "null"

    def where(self, table, column, condition):
        assert column in self.model.types(table)
        return replace(self, filters=(*self.filters, (table, column, f'"{column}" {condition}')))

    def in_role(self, role, sign_in):
        reader = Context(self.model, sign_in=sign_in)
        permissions = self.model.roles[role].all("tablePermission").items()
        secured = [(table, None, reader.sql(parse_dax(dax.value))) for table, dax in permissions]
        return replace(self, secured=tuple(secured))

    def measure(self, name):
        return self.sql(parse_dax(self.model.measures[name]))

    def conditions(self, table):
        found = [condition for on, _, condition in self.filters + self.secured if on == table]
        for (many, key), (one, other_key), _ in self.model.relationships:
            if many == table and self.conditions(one):
                found.append(f'"{key}" in {self.select(quoted(other_key), one)}')
        return found

    def select(self, what, table):
        condition = " and ".join(f"({each})" for each in self.conditions(table)) or "true"
        return f'(select {what} from "{table}" where {condition})'

    def column(self, node):
        table, column = node.table.text.strip("'"), node.column.text.strip("[]")
        assert column in self.model.types(table), column
        return table, column

    def aggregate(self, template, node, types=None):
        table, column = self.column(node)
        assert not types or self.model.types(table)[column] in types, column
        return self.select(template.format(quoted(column)), table)

    def calculated(self, arguments):
        """A filter replaces those on its column, unless it is in KEEPFILTERS."""
        added, replaced = [], set()
        for argument in arguments:
            keeps = function_of(argument) == "KEEPFILTERS"
            node = argument.args[0] if keeps else argument
            (column,) = set(self.columns_in(node))
            condition = self.sql(node)
            if function_of(node) in ("FIRSTDATE", "LASTDATE"):
                condition = f"{quoted(column[1])} = {condition}"
            added.append((*column, condition))
            replaced |= set() if keeps else {column}
        kept = [each for each in self.filters if each[:2] not in replaced]
        return replace(self, filters=(*kept, *added))

    def columns_in(self, node):
        if kind_of(node) == "Column":
            return [self.column(node)]
        return [each for child in node.children() for each in self.columns_in(child)]

    def sql(self, node):
        match kind_of(node):
            case "Function":
                return self.call(function_of(node), node.args)
            case "Measure":
                return self.measure(node.name.text.strip("[]"))
            case "Column":
                return quoted(self.column(node)[1])
            case "LiteralNumber":
                return node.value.text
            case "LiteralString":
                return node.value.text.replace('"', "'")
            case "Comparison":
                return f"({self.sql(node.left)} {node.operator.text} {self.sql(node.right)})"
            case "In":
                return f"({self.sql(node.value)} in {self.sql(node.array)})"
            case "AddSub":
                # A blank counts as 0, unless both are blank.
                left, right = self.sql(node.left), self.sql(node.right)
                return f"list_sum([{left}, {node.operator.text}{right}])"
        raise NotImplementedError(kind_of(node))

    def call(self, name, arguments):
        match name, arguments:
            case "CALCULATE" | "CALCULATETABLE", [value, *filters]:
                return self.calculated(filters).sql(value)
            case "SUM", [column]:
                return self.aggregate("sum({})", column, ("int64", "double"))
            case "FIRSTDATE", [column]:
                return self.aggregate("min({})", column, ("dateTime",))
            case "LASTDATE", [column]:
                return self.aggregate("max({})", column, ("dateTime",))
            case "DISTINCTCOUNT", [column]:
                # A blank is a value too.
                return self.aggregate("count(distinct [{}])", column)
            case "VALUES", [column]:
                return self.aggregate("distinct {}", column)
            case "ALLNOBLANKROW", [column]:
                return replace(self, filters=()).aggregate("distinct {}", column)
        match name, [self.sql(each) for each in arguments]:
            case "DIVIDE", [numerator, denominator]:
                return f"({numerator} / nullif({denominator}, 0))"
            case "IF", [condition, value, *otherwise]:
                return f"(case when {condition} then {value} else {[*otherwise, 'null'][0]} end)"
            case "NOT", [condition]:
                return f"(not {condition})"
            case "ISBLANK", [value]:
                return f"({value} is null)"
            case "UNION", tables:
                return f"({' union all '.join(tables)})"
            case "DISTINCT", [table]:
                return f"(select distinct * from {table})"
            case "COUNTROWS", [table]:
                return f"(select count(*) from {table})"
            case "ERROR", [message]:
                return f"error({message})"
            case "TRUE", []:
                return "true"
            case "USERPRINCIPALNAME", []:
                return self.sign_in
        raise NotImplementedError(name)


def quoted(name):
    return f'"{name}"'
