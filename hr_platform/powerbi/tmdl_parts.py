"""Finds and edits the objects in a TMDL file, and leaves the rest of its text as it was saved."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hr_platform.powerbi.tmdl import MARK

# An object's name, quoted or not.
NAME = r"'(?:[^']|'')+'|[^\s=.]+"


@dataclass(frozen=True)
class Part:
    """An object, with the description above it and the lines indented below it."""

    text: str
    depth: int

    @property
    def name(self) -> str:
        found = re.search(rf"^\t{{{self.depth}}}\w+ ({NAME})", self.text, re.MULTILINE)
        return unquoted(found[1]) if found else ""

    @property
    def generated_as(self) -> str | None:
        return self.annotation(MARK)

    @property
    def source_column(self) -> str | None:
        return self._value("sourceColumn:")

    @property
    def formula(self) -> str:
        """Its own line, and the further lines of the DAX or M that is assigned there."""
        lines = rf"^\t{{{self.depth}}}\w.*\n(?:\s*^\t{{{self.depth + 2}}}.*\n)*"
        return next(re.finditer(lines, self.text, re.MULTILINE))[0]

    def annotation(self, name: str) -> str | None:
        return self._value(f"annotation {name} =")

    def _value(self, label: str) -> str | None:
        found = re.search(rf"^\t{{{self.depth + 1}}}{label} (.*)", self.text, re.MULTILINE)
        return found[1].strip() if found else None


def _pattern(kind: str, depth: int) -> re.Pattern[str]:
    tabs = "\t" * depth
    return re.compile(
        rf"^(?:{tabs}///.*\n)*{tabs}{kind} .*\n(?:(?:{tabs}[ \t].*|[ \t]*)\n)*", re.MULTILINE
    )


def parts_in(text: str, kind: str, depth: int) -> list[Part]:
    return [Part(each, depth) for each in _pattern(kind, depth).findall(f"{text}\n")]


def names_in(table: str, kind: str) -> list[str]:
    return [each.name for each in parts_in(table, kind, 1)]


def edit_parts(
    text: str, kind: str, depth: int, update: Callable[[Part], str], added: list[Part]
) -> str:
    """The text with each object of one kind updated, and followed by the `added`."""
    lines = text.removesuffix("\n") + "\n"
    edited = _pattern(kind, depth).sub(lambda found: update(Part(found[0], depth)), lines)
    return edited + "".join(f"{each.text.rstrip()}\n\n" for each in added)


def unquoted(name: str) -> str:
    return name[1:-1].replace("''", "'") if name.startswith("'") else name
