"""Refuses an update after which Power BI could not open or refresh the user's model.

Files are TMDL, by their path in the model's definition.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from hr_platform.errors import UsageError
from hr_platform.powerbi.tmdl_parts import NAME, Part, names_in, parts_in, unquoted

_NOTHING_CHANGED = "Nothing was changed."
# The objects that are about one table, with their depth: in roles, perspectives and translations.
_ABOUT_A_TABLE = {"tablePermission": 1, "perspectiveTable": 1, "table": 3}


def check_saved(generated: Mapping[str, str], saved: Mapping[str, str]) -> None:
    """Refuse a model in which a generated table or query has another name, or another owner."""
    for path, text in saved.items():
        for kind, word in {"table": "table", "expression": "query"}.items():
            for part in parts_in(text, kind, 0):
                if part.generated_as not in (None, part.name):
                    raise UsageError(
                        f"The {word} {part.generated_as} was renamed to {part.name}, and would be "
                        f"there twice. Rename it back in Power BI. {_NOTHING_CHANGED}"
                    )
        if path.startswith("tables/") and path in generated and not Part(text, 0).generated_as:
            raise UsageError(
                f"{path} is a table of your own with the name of a generated one. Rename it in "
                f"Power BI. {_NOTHING_CHANGED}"
            )


def check_names(model: Mapping[str, str]) -> None:
    """Power BI opens no model that has a name twice, whatever its case."""
    whole = "\n".join(model.values())
    queries = [each.name for kind in ("table", "expression") for each in parts_in(whole, kind, 0)]
    scopes = [
        ("table or query", queries),
        ("measure", names_in(whole, "measure")),
        *(
            ("column", names_in(text, "column") + names_in(text, "measure"))
            for text in model.values()
        ),
    ]
    for kind, names in scopes:
        counts = Counter(map(str.casefold, names))
        if name := next((each for each in names if counts[each.casefold()] > 1), None):
            raise UsageError(
                f"The {kind} {name}, which you added or moved, has the name of a generated one. "
                f"Rename it in Power BI. {_NOTHING_CHANGED}"
            )


def check_fields_unused(model: Mapping[str, str], table: str, gone: set[str]) -> None:
    """Refuse to take away columns or measures of `table` that the rest of the model names."""
    for path, text in model.items():
        if used := gone.intersection(_fields_used(text, table)):
            raise _in_use(path, f"{min(used)}, which {table}")


def check_queries_unused(model: Mapping[str, str], gone: set[str]) -> None:
    """Refuse to take away parameters that the user's queries read."""
    for path, text in model.items():
        queries = [*parts_in(text, "expression", 0), *parts_in(text, "partition", 1)]
        code = re.sub(r'"[^"]*"|//.*', "", "".join(each.text for each in queries))
        if used := gone.intersection(re.findall(r"[\w.]+\b(?!\s*=)", code)):
            raise _in_use(path, f"the parameter {min(used)}, which the model")


def _fields_used(text: str, table: str) -> Iterator[str]:
    """The table's fields that a file's hierarchies, relationships, roles and the like name."""
    for own in parts_in(text, "table", 0):
        if own.name == table:
            yield from map(unquoted, re.findall(rf"\t(?:column|sortByColumn): ({NAME})", own.text))
    for owner, column in re.findall(rf"\t(?:from|to)Column: ({NAME})\.({NAME})", text):
        if unquoted(owner) == table:
            yield unquoted(column)
    listed = rf"\t(?:columnPermission|perspectiveColumn|perspectiveMeasure|column|measure) ({NAME})"
    for kind, depth in _ABOUT_A_TABLE.items():
        for part in parts_in(text, kind, depth):
            yield from re.findall(rf"{re.escape(table)}'?\[(.*?)\]", part.text)
            if part.name == table:
                yield from map(unquoted, re.findall(listed, part.text))
                yield from re.findall(r"(?<![\w'])\[(.*?)\]", part.text)


def _in_use(path: str, what: str) -> UsageError:
    return UsageError(
        f"{path} uses {what} would no longer have. Remove that use in Power BI first. "
        f"{_NOTHING_CHANGED}"
    )
