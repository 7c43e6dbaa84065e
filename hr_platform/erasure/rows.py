"""Finds erased people in a snapshot's rows, as themselves and as managers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.erasure.people import Erased, mark_of, marked_words, words_of
from hr_platform.exports.statuses import ENDED, normalise_statuses
from hr_platform.star.tables import EMPLOYEE_SNAPSHOT

# On a person's own row, ManagerName is somebody else's.
DETAILS = (
    *(
        each.name
        for each in EMPLOYEE_SNAPSHOT.columns
        if each.personal and each.name != "ManagerName"
    ),
    "WorkEmailDomain",
)
NAMES = ("FirstName", "PreferredFirstName", "LastName")
_CONTACTS = ("WorkEmail", "PersonalEmail", "WorkMobile", "PersonalMobile")
# What it takes to recognise a person, and to tell whether they have left or come back.
EVIDENCE = (
    *("AssociateID", "PositionID", "PositionStatus", "HireDate", "RehireDate", "TerminationDate"),
    *NAMES,
    *_CONTACTS,
)
START = pl.max_horizontal("HireDate", "RehireDate")
HAS_DATED_EXIT = (pl.col("TerminationDate") >= START.fill_null(date.min)).fill_null(False)
_ASSOCIATE, _POSITION = pl.col("AssociateID"), pl.col("PositionID")


@dataclass(frozen=True)
class Targets:
    is_own: pl.Expr
    names_as_manager: pl.Expr
    ids: frozenset[str]
    positions: frozenset[str]
    marks: frozenset[str]


def belongs_to(ids: Collection[str], positions: Collection[str]) -> pl.Expr:
    """A person is an Associate ID or a Position ID. In their own position, a blank Associate ID
    is theirs too, and so is one that Excel has stripped of its zeros."""
    stripped = ["", *(each.lstrip("0") for each in ids)]
    is_near = _POSITION.is_in(list(positions)) & _ASSOCIATE.is_in(stripped)
    is_position = _POSITION.is_in(list(ids)) & (
        (_ASSOCIATE == "") | _POSITION.is_in(list(positions))
    )
    return _ASSOCIATE.is_in(list(ids)) | is_near | (is_position & ~_is_also_a_number())


def _is_also_a_number() -> pl.Expr:
    """Where both kinds of ID are plain numbers, a Position ID may equal another's Associate ID."""
    return (_ASSOCIATE != "") & _POSITION.str.contains("^[0-9]+$")


def has_left_by_status(rows: pl.DataFrame) -> pl.Expr:
    return normalise_statuses(rows["PositionStatus"]).is_in(ENDED)


def is_rehired(own: pl.DataFrame, erased: Erased) -> bool:
    """A new start after they left. On a leaver's row, a moved start is only a correction."""
    is_new = (erased.until < START) & ~START.is_in(list(erased.starts))
    return not own.filter(is_new, HAS_DATED_EXIT | ~has_left_by_status(own)).is_empty()


def marks_in(own: pl.DataFrame) -> frozenset[str]:
    whole = own.select(pl.col(*_CONTACTS, "^WholeName$")).unpivot()["value"]
    spellings = pl.concat([_full_names(own), whole]).drop_nulls().unique()
    return frozenset(mark_of(words) for each in spellings if (words := words_of(each)))


def managers_named(
    names: pl.Series, marks: Collection[str], others: pl.LazyFrame | pl.DataFrame
) -> list[str]:
    """Those of `names` that spell an erased person's, and not rather one of the `others`."""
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


def blanked(rows: pl.LazyFrame, erased: Sequence[Erased]) -> pl.LazyFrame:
    if not erased:
        return rows
    targets = find_targets(rows, erased)
    blanks = dict.fromkeys(DETAILS, targets.is_own) | {"ManagerName": targets.names_as_manager}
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
