"""Brings the generated parts of a saved model up to date, and keeps the user's work in it.

Files are TMDL, by their path in the model's definition. What the user saved is edited in place.
"""

import json
import re
from collections.abc import Mapping

from hr_platform.powerbi import refusals
from hr_platform.powerbi.tmdl import COLUMN_TYPES, SETTING_DIGEST, quoted
from hr_platform.powerbi.tmdl_parts import NAME, Part, edit_parts, names_in, parts_in, unquoted

# A generated column's table and name, and the name that the user has given it.
_Renames = Mapping[tuple[str, str], str]


def merge_model(generated: Mapping[str, str], saved: Mapping[str, str]) -> dict[str, str]:
    """The new text of each generated file. A model that this would damage is refused."""
    refusals.check_saved(generated, saved)
    renames = _renamed_columns(saved)
    merged = {}
    for path, original in generated.items():
        text, old = _with_renames(original, renames), saved.get(path)
        if old is None:
            merged[path] = text
        elif path == "relationships.tmdl":
            merged[path] = _merge_relationships(
                text, old, {Part(e, 0).name for e in saved.values()}
            )
        elif path == "expressions.tmdl":
            merged[path] = _merge_formulas(text, old, "expression", depth=0)
        else:
            merged[path] = _merge_formulas(text, _merge_columns(text, old), "measure", depth=1)
    model = {**saved, **merged}
    refusals.check_names(model)
    for path, text in merged.items():
        before = saved.get(path, "")
        gone = (_fields(before) | _fields(generated[path])) - _fields(text)
        refusals.check_fields_unused(model, Part(text, 0).name, gone)
        refusals.check_queries_unused(model, _queries(before) - _queries(text))
    return merged


def _fields(table: str) -> set[str]:
    return {*names_in(table, "column"), *names_in(table, "measure")}


def _queries(text: str) -> set[str]:
    return {each.name for each in parts_in(text, "expression", 0)}


def _merge_columns(generated: str, saved: str) -> str:
    """Add and drop columns as the marts have. The user may rename, format or delete the others."""
    before, now = (
        json.loads(Part(each, 0).annotation(COLUMN_TYPES) or "{}") for each in (saved, generated)
    )

    def update(column: Part) -> str:
        name = column.generated_as or column.source_column or ""
        if name not in before or before[name] == now.get(name):
            return column.text
        return re.sub(r"(?<=\tdataType: )\w+", now[name], column.text) if name in now else ""

    added = [each for each in parts_in(generated, "column", 1) if each.name not in before]
    columns = edit_parts(saved, "column", 1, update, added)
    return re.sub(rf"(?<=\tannotation {COLUMN_TYPES} = ).*", json.dumps(now), columns)


def _merge_formulas(generated: str, saved: str, kind: str, depth: int) -> str:
    """Replace the DAX of measures, or the M of queries. One that was renamed is the user's."""
    ours = {each.name: each for each in parts_in(generated, kind, depth)}
    if not ours:
        return saved

    def update(old: Part) -> str:
        if old.generated_as != old.name:
            return old.text
        if not (new := ours.get(old.name)):
            return ""
        before, now = old.annotation(SETTING_DIGEST), new.annotation(SETTING_DIGEST)
        # A parameter keeps the user's value until the setting behind it changes.
        if now and now == before:
            return old.text
        text = old.text.replace(old.formula, new.formula, 1)
        return text.replace(f"{SETTING_DIGEST} = {before}", f"{SETTING_DIGEST} = {now}")

    present = {each.name for each in parts_in(saved, kind, depth) if each.generated_as == each.name}
    return edit_parts(
        saved, kind, depth, update, [ours[name] for name in ours if name not in present]
    )


def _merge_relationships(generated: str, saved: str, saved_tables: set[str]) -> str:
    """Add those of new tables. The others are the user's to replace or delete."""

    def is_new(relationship: Part) -> bool:
        tables = re.findall(rf"\t(?:from|to)Column: ({NAME})", relationship.text)
        return not saved_tables.issuperset(map(unquoted, tables))

    present = {each.name for each in parts_in(saved, "relationship", 0)}
    ours = parts_in(generated, "relationship", 0)
    added = [each for each in ours if is_new(each) and each.name not in present]
    return edit_parts(saved, "relationship", 0, lambda each: each.text, added)


def _renamed_columns(saved: Mapping[str, str]) -> _Renames:
    """A copy of a column has its annotation too, so one that still has its own name wins."""
    renames: dict[tuple[str, str], str] = {}
    for text in saved.values():
        for column in parts_in(text, "column", 1):
            if original := column.generated_as:
                key = Part(text, 0).name, original
                if key not in renames or column.name == original:
                    renames[key] = column.name
    return renames


def _with_renames(generated: str, renames: _Renames) -> str:
    """Measures and relationships that call columns by the user's names."""

    def in_dax(found: re.Match[str]) -> str:
        name = renames.get((found[1], found[2]), found[2])
        return f"'{found[1]}'[{name.replace(']', ']]')}]"

    def in_relationship(found: re.Match[str]) -> str:
        table, name = map(unquoted, found.groups())
        return f"{found[1]}.{quoted(renames.get((table, name), name))}"

    measures = re.sub(r"'([\w ]+)'\[([\w ]+)\]", in_dax, generated)
    return re.sub(rf"(?<=Column: )({NAME})\.({NAME})", in_relationship, measures)
