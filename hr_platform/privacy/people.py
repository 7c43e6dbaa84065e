"""The record of an erased person, and finding and blanking them in a snapshot's rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from itertools import combinations

import polars as pl
from pydantic import BaseModel

from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import digest_of
from hr_platform.lake.store import Entry
from hr_platform.readers.faults import ungarbled
from hr_platform.schema.employment import HAS_DATED_EXIT, START, has_leavers_status
from hr_platform.schema.tables import Table

_LONGEST_NAME_WORDS = 4

NAMES = ("FirstName", "PreferredFirstName", "LastName")
_CONTACTS = ("WorkEmail", "PersonalEmail", "WorkMobile", "PersonalMobile")
# What it takes to recognise a person, and to tell whether they have left or come back.
EVIDENCE = (
    *("AssociateID", "PositionID", "PositionStatus", "HireDate", "RehireDate", "TerminationDate"),
    *NAMES,
    *_CONTACTS,
)
_ASSOCIATE, _POSITION = pl.col("AssociateID"), pl.col("PositionID")


class Erased(BaseModel):
    """An erased person: enough to know them again, and none of their details."""

    associate_id: str
    positions: frozenset[str]
    # Digests of their names and addresses, for rows that name a manager and give no ID.
    marks: frozenset[str]
    # Their IDs, dates and codes as files write them, to know those under a renamed header.
    impersonal: frozenset[str] = frozenset()
    # A start after `until` that is not among `starts` is a rehire.
    until: date
    starts: frozenset[date] = frozenset()
    by: str
    at: datetime

    def merged_with(self, earlier: "Erased") -> "Erased":
        """Add what an earlier erasure knew, since that can no longer be read from the rows."""
        names = ("positions", "marks", "impersonal", "starts")
        joined = {name: getattr(self, name) | getattr(earlier, name) for name in names}
        return self.model_copy(update=joined)


def erased_people(lake: Lake) -> list[Erased]:
    """The latest erasure of each person. Every load asks, so that no file brings details back."""
    records = [_read(lake, each) for each in lake.store.files(lake.record_path("erasures"))]
    latest = {each.associate_id: each for each in sorted(records, key=lambda each: each.at)}
    return list(latest.values())


def record_erasure(lake: Lake, erased: Erased) -> None:
    content = erased.model_dump_json(indent=2)
    path = lake.record_path(f"erasures/{digest_of(content)}.json")
    lake.store.write(path, content.encode(), replace=True)


@lru_cache(maxsize=100_000)
def _read(lake: Lake, entry: Entry) -> Erased:
    return Erased.model_validate_json(lake.store.read(entry.path))


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", ungarbled(text).casefold())


def mark_of(words: Collection[str]) -> str:
    """A digest of a name or address. It is the same for `Last, First` and `First Last`."""
    return digest_of(" ".join(sorted(words)))


def marked_words(text: str, marks: Collection[str]) -> set[str]:
    """The words of `text` that spell a marked name, even around a middle name."""
    words = words_of(text)
    if words and mark_of(words) in marks:
        return set(words)
    found: set[str] = set()
    for index, first in enumerate(words):
        near = words[index + 1 : index + _LONGEST_NAME_WORDS]
        for count in range(1, len(near) + 1):
            for rest in combinations(near, count):
                if mark_of([first, *rest]) in marks:
                    found.update([first, *rest])
    return found


@dataclass(frozen=True)
class Targets:
    """How to tell the rows and cells of erased people in one snapshot."""

    is_own: pl.Expr
    names_as_manager: pl.Expr
    ids: frozenset[str]
    positions: frozenset[str]
    marks: frozenset[str]


def details_in(table: Table) -> list[str]:
    """The columns that describe the row's own person. ManagerName is somebody else's."""
    return [each.name for each in table.columns if each.personal and each.name != "ManagerName"]


def belongs_to(ids: Collection[str], positions: Collection[str]) -> pl.Expr:
    """Whether a row belongs to one of the people with these `ids`.

    A person without an Associate ID goes by their Position ID. In one of their known `positions`, a
    row is theirs too if its Associate ID is blank, or has lost its leading zeros in Excel.
    """
    stripped = ["", *(each.lstrip("0") for each in ids)]
    is_near = _POSITION.is_in(list(positions)) & _ASSOCIATE.is_in(stripped)
    is_position = _POSITION.is_in(list(ids)) & (
        (_ASSOCIATE == "") | _POSITION.is_in(list(positions))
    )
    return _ASSOCIATE.is_in(list(ids)) | is_near | (is_position & ~_is_also_a_number())


def _is_also_a_number() -> pl.Expr:
    """Whether the Position ID is a plain number, which may equal someone else's Associate ID."""
    return (_ASSOCIATE != "") & _POSITION.str.contains("^[0-9]+$")


def is_rehired(own: pl.DataFrame, erased: Erased) -> bool:
    """Whether `own` rows show a new start after the person left.

    On a row that still has a leaver's status, a changed start is only a correction.
    """
    is_new = (erased.until < START) & ~START.is_in(list(erased.starts))
    return not own.filter(is_new, HAS_DATED_EXIT | ~has_leavers_status(own)).is_empty()


def marks_in(own: pl.DataFrame) -> frozenset[str]:
    """The digests of the names and addresses in a person's own rows."""
    whole = own.select(pl.col(*_CONTACTS, "^WholeName$")).unpivot()["value"]
    spellings = pl.concat([_full_names(own), whole]).drop_nulls().unique()
    return frozenset(mark_of(words) for each in spellings if (words := words_of(each)))


def managers_named(
    names: pl.Series, marks: Collection[str], others: pl.LazyFrame | pl.DataFrame
) -> list[str]:
    """Those of `names` that spell an erased person's name, and not one of the `others`'."""
    found = {
        name: words_of(name) for name in names.drop_nulls().unique() if marked_words(name, marks)
    }
    if not found:
        return []
    words = list({word for each in found.values() for word in each})
    alike = others.lazy().filter(pl.col("LastName").str.to_lowercase().str.contains_any(words))
    taken = {
        mark_of(words_of(each)) for each in _full_names(alike.select(NAMES).unique().collect())
    }
    return [name for name, each in found.items() if mark_of(each) not in taken - set(marks)]


def find_targets(rows: pl.LazyFrame, erased: Sequence[Erased]) -> Targets:
    """Find the erased people in a snapshot, leaving out those whom it shows as rehired."""
    all_ids = [each.associate_id for each in erased]
    all_positions = [position for each in erased for position in each.positions]
    involved = _ASSOCIATE.is_in(all_ids) | _POSITION.is_in([*all_ids, *all_positions])
    near = rows.filter(involved).select(pl.col(*EVIDENCE, "^WholeName$")).collect()
    standing = [
        each
        for each in erased
        if not is_rehired(near.filter(belongs_to([each.associate_id], each.positions)), each)
    ]
    ids = frozenset(each.associate_id for each in standing)
    known = {position for each in standing for position in each.positions}
    is_own = belongs_to(ids, known)
    own = near.filter(is_own)
    positions = frozenset((known - set(near["PositionID"])) | set(own["PositionID"])) - {""}
    marks = marks_in(own).union(*(each.marks for each in standing))

    # A name counts only where the manager's ID does not point to somebody else.
    others = rows.filter(~is_own, _POSITION != "")
    unproven = (
        rows.select("ManagerName", "ManagerPositionID")
        .unique()
        .join(others.select(ManagerPositionID=_POSITION), "ManagerPositionID", "anti")
        .collect()
    )
    is_named = pl.col("ManagerName").is_in(managers_named(unproven["ManagerName"], marks, others))
    manager = pl.col("ManagerPositionID")
    by_name = is_named & manager.is_in(unproven.filter(is_named)["ManagerPositionID"].to_list())
    return Targets(is_own, manager.is_in(list(positions)) | by_name, ids, positions, marks)


def blanked(table: Table, rows: pl.LazyFrame, erased: Sequence[Erased]) -> pl.LazyFrame:
    """The rows of `table` without the erased people's details, or their names as managers."""
    if not erased:
        return rows
    targets = find_targets(rows, erased)
    blanks = dict.fromkeys(details_in(table), targets.is_own) | {
        "ManagerName": targets.names_as_manager
    }
    return rows.with_columns(
        pl.when(is_theirs).then(pl.lit("")).otherwise(name).alias(name)
        for name, is_theirs in blanks.items()
    )


def _full_names(rows: pl.DataFrame) -> pl.Series:
    *firsts, last = map(pl.col, NAMES)
    return pl.concat(
        rows.filter(first != "", last != "").select(value=first + " " + last)["value"]
        for first in firsts
    )
