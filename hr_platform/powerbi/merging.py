"""Brings the generated parts of a saved model up to date, and keeps the user's work in it.

Files are TMDL, by their path in the model's definition. What the user saved is edited in place.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hr_platform.errors import UsageError
from hr_platform.powerbi.tmdl import COLUMN_TYPES, MARK, SETTING_DIGEST, quoted

_NAME = r"'(?:[^']|'')+'|[^\s=.]+"
_NOTHING_CHANGED = "Nothing was changed."
# A generated column's table and name, and the name that the user has given it.
_Renames = Mapping[tuple[str, str], str]


@dataclass(frozen=True)
class _Part:
    """An object, with the description above it and the lines indented below it."""

    text: str
    depth: int

    @property
    def name(self) -> str:
        found = re.search(rf"^\t{{{self.depth}}}\w+ ({_NAME})", self.text, re.MULTILINE)
        return _unquoted(found[1]) if found else ""

    @property
    def generated_as(self) -> str | None:
        return self.annotation(MARK)

    def annotation(self, name: str) -> str | None:
        line = rf"^\t{{{self.depth + 1}}}annotation {name} = (.*)"
        found = re.search(line, self.text, re.MULTILINE)
        return found[1].strip() if found else None

    def split_at_properties(self) -> tuple[str, str]:
        """Its description, name and formula, and then the rest."""
        formula = rf"^\t{{{self.depth}}}\w.*\n(?:\s*^\t{{{self.depth + 2}}}.*\n)*"
        end = next(re.finditer(formula, self.text, re.MULTILINE)).end()
        return self.text[:end], self.text[end:]


def merge_model(generated: Mapping[str, str], saved: Mapping[str, str]) -> dict[str, str]:
    """The new text of each generated file. A model that this would damage is refused."""
    _check_tables(generated, saved)
    renames = _renamed_columns(saved)
    merged = {}
    for path, original in generated.items():
        text, old = _with_renames(original, renames), saved.get(path)
        if old is None:
            merged[path] = text
        elif path == "relationships.tmdl":
            merged[path] = _merge_relationships(text, old)
        elif path == "expressions.tmdl":
            merged[path] = _merge_formulas(text, old, "expression", depth=0)
        else:
            merged[path] = _merge_formulas(text, _merge_columns(text, old), "measure", depth=1)
    model = {**saved, **merged}
    _check_names(model)
    for path in merged.keys() & saved.keys():
        known = _names(saved[path], "column") + _names(generated[path], "column")
        for column in sorted(set(known) - set(_names(merged[path], "column"))):
            _check_unused(model, path, column)
    return merged


def _merge_columns(generated: str, saved: str) -> str:
    """Add and drop columns as the marts have. The user may rename, format or delete the others."""
    before, now = (
        json.loads(_Part(each, 0).annotation(COLUMN_TYPES) or "{}") for each in (saved, generated)
    )

    def update(column: _Part) -> str:
        name = column.generated_as or column.name
        if name not in before or before[name] == now.get(name):
            return column.text
        return re.sub(r"(?<=\tdataType: )\w+", now[name], column.text) if name in now else ""

    added = [each for each in _parts(generated, "column", 1) if each.name not in before]
    columns = _edit(saved, "column", 1, update, added)
    return re.sub(rf"(?<=\tannotation {COLUMN_TYPES} = ).*", json.dumps(now), columns)


def _merge_formulas(generated: str, saved: str, kind: str, depth: int) -> str:
    """Replace the DAX of measures, or the M of queries. One that was renamed is the user's."""
    ours = {each.name: each for each in _parts(generated, kind, depth)}
    if not ours:
        return saved

    def update(old: _Part) -> str:
        if old.generated_as != old.name:
            return old.text
        if not (new := ours.get(old.name)):
            return ""
        # A parameter keeps the user's value until the setting behind it changes.
        if digest := new.annotation(SETTING_DIGEST):
            return old.text if old.annotation(SETTING_DIGEST) == digest else new.text
        return new.split_at_properties()[0] + old.split_at_properties()[1]

    present = {each.name for each in _parts(saved, kind, depth) if each.generated_as == each.name}
    return _edit(saved, kind, depth, update, [ours[name] for name in ours if name not in present])


def _merge_relationships(generated: str, saved: str) -> str:
    """Add those between tables that have none, since two would be ambiguous."""

    def tables(relationship: _Part) -> set[str]:
        return set(re.findall(rf"\t(?:from|to)Column: ({_NAME})", relationship.text))

    joined = [tables(each) for each in _parts(saved, "relationship", 0)]
    added = [each for each in _parts(generated, "relationship", 0) if tables(each) not in joined]
    return _edit(saved, "relationship", 0, lambda each: each.text, added)


def _renamed_columns(saved: Mapping[str, str]) -> _Renames:
    return {
        (_Part(text, 0).name, column.generated_as): column.name
        for text in saved.values()
        for column in _parts(text, "column", 1)
        if column.generated_as and column.generated_as not in _names(text, "column")
    }


def _with_renames(generated: str, renames: _Renames) -> str:
    """Measures and relationships that call columns by the user's names."""

    def in_dax(found: re.Match[str]) -> str:
        name = renames.get((found[1], found[2]), found[2])
        return f"'{found[1]}'[{name.replace(']', ']]')}]"

    def in_relationship(found: re.Match[str]) -> str:
        table, name = map(_unquoted, found.groups())
        return f"{found[1]}.{quoted(renames.get((table, name), name))}"

    measures = re.sub(r"'([\w ]+)'\[([\w ]+)\]", in_dax, generated)
    return re.sub(rf"(?<=Column: )({_NAME})\.({_NAME})", in_relationship, measures)


def _check_tables(generated: Mapping[str, str], saved: Mapping[str, str]) -> None:
    for path, text in saved.items():
        for table in _parts(text, "table", 0):
            if table.generated_as not in (None, table.name):
                raise UsageError(
                    f"The table {table.generated_as} was renamed to {table.name}, and would be "
                    f"there twice. Rename it back in Power BI. {_NOTHING_CHANGED}"
                )
        if path.startswith("tables/") and path in generated and not _Part(text, 0).generated_as:
            raise UsageError(
                f"{path} is a table of your own with the name of a generated one. Rename it in "
                f"Power BI. {_NOTHING_CHANGED}"
            )


def _check_names(model: Mapping[str, str]) -> None:
    """Power BI opens no model that has a name twice, whatever its case."""
    whole = "\n".join(model.values())
    queries = [each.name for kind in ("table", "expression") for each in _parts(whole, kind, 0)]
    scopes = [
        ("table or query", queries),
        ("measure", _names(whole, "measure")),
        *(("column", _names(text, "column") + _names(text, "measure")) for text in model.values()),
    ]
    for kind, names in scopes:
        counts = Counter(map(str.casefold, names))
        if name := next((each for each in names if counts[each.casefold()] > 1), None):
            raise UsageError(
                f"The {kind} {name}, which you added or moved, has the name of a generated one. "
                f"Rename it in Power BI. {_NOTHING_CHANGED}"
            )


def _check_unused(model: Mapping[str, str], table_path: str, column: str) -> None:
    """Nor does it open one whose hierarchies, relationships or roles name a missing column."""
    table = _Part(model[table_path], 0).name
    inside = "column: |sortByColumn: "
    outside = rf"\w+Column: {quoted(table)}\.|columnPermission |perspectiveColumn "
    for path, text in model.items():
        use = rf"\t(?:{inside if path == table_path else outside}){re.escape(quoted(column))}\s"
        if re.search(use, f"{text}\n"):
            raise UsageError(
                f"{path} uses the column {column}, which {table} would no longer have. Remove "
                f"that use in Power BI first. {_NOTHING_CHANGED}"
            )


def _pattern(kind: str, depth: int) -> re.Pattern[str]:
    tabs = "\t" * depth
    return re.compile(
        rf"^(?:{tabs}///.*\n)*{tabs}{kind} .*\n(?:(?:{tabs}[ \t].*|[ \t]*)\n)*", re.MULTILINE
    )


def _parts(text: str, kind: str, depth: int) -> list[_Part]:
    return [_Part(each, depth) for each in _pattern(kind, depth).findall(f"{text}\n")]


def _names(table: str, kind: str) -> list[str]:
    return [each.name for each in _parts(table, kind, 1)]


def _edit(
    text: str, kind: str, depth: int, update: Callable[[_Part], str], added: list[_Part]
) -> str:
    """The text with each object of one kind updated, and followed by the `added`."""
    lines = text.removesuffix("\n") + "\n"
    edited = _pattern(kind, depth).sub(lambda found: update(_Part(found[0], depth)), lines)
    return edited + "".join(f"{each.text.rstrip()}\n\n" for each in added)


def _unquoted(name: str) -> str:
    return name[1:-1].replace("''", "'") if name.startswith("'") else name
