"""ADP's headers, their other spellings, and which of a file's columns fills each of ours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hr_platform.config import Config, DateOrder
from hr_platform.errors import UsageError
from hr_platform.schema.attributes import Attribute, attributes_of
from hr_platform.schema.tables import Capacity, Schema, header_key

# The better spelling comes first.
_SPELLINGS = {
    "FirstName": ("First Name", "Payroll First Name"),
    "PreferredFirstName": ("Preferred or Chosen First Name", "Preferred Name"),
    "LastName": ("Legal Last Name", "Payroll Last Name"),
    "ManagerName": ("Reports To Legal Name",),
    "PayrollCompanyCode": ("Company Code",),
    "WorkEmail": ("Work Email",),
    "PersonalEmail": ("Personal Email",),
    "WorkMobile": ("Work Phone",),
    "PersonalMobile": ("Personal Mobile",),
    "DepartmentCode": ("Department Number",),
    "DepartmentDescription": ("Department Description",),
}

# What a column takes from cells that read `CODE - Description`. A "label" is the description if
# every cell has a code, and otherwise the whole cell. The last two turn a worker category's words
# into ADP's code. Of any other cell, "category code" takes the code and "category words" all.
Part = Literal["whole", "code", "description", "label", "category code", "category words"]
CATEGORY_WORDS = "Worker Category Description"
_COMBINED: dict[str, tuple[str, Part]] = {
    "WorkerCategoryCode": ("Worker Category", "code"),
    "JobTitleDescription": ("Job Title", "label"),
    "JobClassDescription": ("Job Class", "label"),
    "AssignedShiftDescription": ("Assigned Shift", "label"),
    "FLSADescription": ("FLSA", "label"),
}

# The columns with a person's own name. WholeName is read only to tell people apart.
OWN_NAMES = ("FirstName", "PreferredFirstName", "LastName", "WholeName")

# Only the name of a section of ADP's field list: other brackets tell two columns apart.
_SECTION = re.compile(r"\([^()]*\b(?:profile|information|info)\s*\)\s*$", re.IGNORECASE)
_WHOLE_NAME = re.compile(r"(payroll|legal|full|employee|associate|worker)?name")


def whole_name_indexes(header: Sequence[str]) -> list[int]:
    """The columns with a person's whole name. They are never loaded."""
    return [index for index, cell in enumerate(header) if _WHOLE_NAME.fullmatch(header_key(cell))]


class ReadOptions(BaseModel):
    """How an export is read. Its receipt keeps these, so that a rebuild reads it the same way."""

    model_config = ConfigDict(frozen=True)

    # ADP's header to the user's own.
    aliases: dict[str, str] = {}
    date_order: DateOrder | None = None
    # What other files have proved. It serves where neither the settings nor this file say.
    usual_date_order: DateOrder = "month-first"
    timestamp_column: str | None = None
    sheet: str | None = None
    capacity: Capacity = Capacity()
    attributes: tuple[Attribute, ...] = ()
    # By header_key: the marks that its attributes were read with, and those of the other files.
    decimal_marks: dict[str, Literal[".", ","]] = {}
    usual_decimal_marks: dict[str, Literal[".", ","]] = {}
    # Whether a worker category's words become ADP's code. Format 1 kept the words, or ignored them.
    codes_categories: bool = False
    # Whether a row that may have slid sideways is left out. Format 1 loaded it.
    drops_slid_rows: bool = False

    @classmethod
    def of(cls, config: Config, capacity: Capacity | None = None) -> "ReadOptions":
        return cls(
            aliases=config.columns,
            date_order=config.reading.date_order,
            timestamp_column=config.reading.timestamp_column,
            sheet=config.reading.sheet,
            capacity=capacity or Capacity(),
            attributes=attributes_of(config),
            codes_categories=True,
            drops_slid_rows=True,
        )


def check_aliases(schema: Schema, aliases: dict[str, str]) -> None:
    """Refuse an alias in hr.toml that is blank, or that is for a header which we do not load."""
    known = {header_key(header): header for header in schema.headers.values()}
    for header, own in aliases.items():
        if header_key(header) not in known:
            (nearest,) = get_close_matches(header_key(header), known, n=1, cutoff=0)
            raise UsageError(
                f'hr.toml, [columns]: "{header}" is not an ADP header that is loaded. The nearest '
                f'is "{known[nearest]}". ADP\'s header goes on the left and yours on '
                "the right; docs/files.md lists the headers."
            )
        if not own.strip():
            raise UsageError(f'hr.toml, [columns]: "{header}" needs the header that your file has.')


@dataclass(frozen=True)
class ColumnMapping:
    """Which of a file's columns fills one of ours, and with which part of its cells."""

    # More than one where the file has the same header twice.
    indexes: tuple[int, ...]
    part: Part = "whole"


class HeaderMatcher:
    """Every header that we know, with the user's aliases."""

    def __init__(
        self, schema: Schema, aliases: dict[str, str], codes_categories: bool = False
    ) -> None:
        check_aliases(schema, aliases)
        self.schema = schema
        names = {header_key(header): name for name, header in schema.headers.items()}
        own = {names[header_key(header)]: header_key(alias) for header, alias in aliases.items()}
        combined = {name: [each] for name, each in _COMBINED.items()}
        if codes_categories:
            combined["WorkerCategoryCode"] = [
                ("Worker Category", "category code"),
                (CATEGORY_WORDS, "category words"),
            ]
        for each in schema.dimensions:
            combined[each.code.name] = [(each.header_stem, "code")]
            combined[each.description.name] = [(each.header_stem, "description")]
        self._choices: dict[str, list[tuple[str, Part]]] = {}
        for name, header in schema.headers.items():
            others: list[tuple[str, Part]] = [(each, "whole") for each in _SPELLINGS.get(name, ())]
            others += combined.get(name, [])
            choices: list[tuple[str, Part]] = [(own[name], "whole")] if name in own else []
            choices.append((header_key(header), "whole"))
            choices += [
                (key, part)
                for each, part in others
                if (key := header_key(each)) not in own.values()
            ]
            self._choices[name] = choices
        self._position_keys = {key for key, _ in self._choices["PositionID"]}

    def mappings(self, header: Sequence[str]) -> dict[str, ColumnMapping]:
        """The mapping of each snapshot column that the file has, in the snapshot's order."""
        columns = Header(header)
        found: dict[str, ColumnMapping] = {}
        for name, choices in self._choices.items():
            for key, part in choices:
                if indexes := columns.find(key):
                    found[name] = ColumnMapping(indexes, part)
                    break
        return found

    def score(self, cells: Sequence[str]) -> int:
        """How many of our columns a row would fill as the header. 0 without Position ID."""
        row = "".join(cells)
        if not any(key in row or key in header_key(row) for key in self._position_keys):
            return 0
        mappings = self.mappings(cells)
        return len(mappings) if "PositionID" in mappings else 0


class Header:
    """A file's header, in which a column is found however its name is spelled."""

    def __init__(self, cells: Sequence[str], section: re.Pattern[str] = _SECTION) -> None:
        self._exact = [header_key(cell) for cell in cells]
        self._bare = [header_key(section.sub("", cell)) for cell in cells]

    def find(self, wanted: str) -> tuple[int, ...]:
        """The columns with this header, as it is or else with the name of a section."""
        key = header_key(wanted)
        return _find(key, self._exact) or _find(key, self._bare)


def _find(key: str, keys: list[str]) -> tuple[int, ...]:
    return tuple(index for index, each in enumerate(keys) if each == key) if key in keys else ()
