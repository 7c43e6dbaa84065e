"""Finds erased people in a snapshot's rows, as themselves and as managers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from hr_platform.erasure.people import Erased, mark_of, marked_words, words_of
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
# What it takes to recognise a person, and to tell whether they have left or come back.
EVIDENCE = (
    *("AssociateID", "PositionID", "PositionStatus", "HireDate", "RehireDate", "TerminationDate"),
    *("FirstName", "PreferredFirstName", "LastName", "WorkEmail", "PersonalEmail"),
)
START = pl.max_horizontal("HireDate", "RehireDate")
_ASSOCIATE, _POSITION = pl.col("AssociateID"), pl.col("PositionID")


@dataclass(frozen=True)
class Targets:
    is_own: pl.Expr
    names_as_manager: pl.Expr
    ids: frozenset[str]
    positions: frozenset[str]
    marks: frozenset[str]


def belongs_to(ids: Collection[str], positions: Collection[str]) -> pl.Expr:
    """Where a row has no Associate ID, its Position ID is the person."""
    return _ASSOCIATE.is_in(list(ids)) | ((_ASSOCIATE == "") & _POSITION.is_in([*ids, *positions]))


def marks_in(own: pl.DataFrame) -> frozenset[str]:
    spellings = pl.concat(
        [
            own.select(pl.concat_str(name, "LastName", separator=" ").alias("text")).filter(
                (own[name] != "") & (own["LastName"] != "")
            )
            for name in ("FirstName", "PreferredFirstName")
        ]
        + [own.select(text=name) for name in ("WorkEmail", "PersonalEmail")]
    )["text"]
    return frozenset(mark_of(words) for each in spellings.unique() if (words := words_of(each)))


def find_targets(rows: pl.LazyFrame, erased: Sequence[Erased]) -> Targets:
    all_ids = [each.associate_id for each in erased]
    all_positions = [position for each in erased for position in each.positions]
    involved = _ASSOCIATE.is_in(all_ids) | _POSITION.is_in([*all_ids, *all_positions])
    near = rows.filter(involved).select(EVIDENCE).collect()
    standing = [
        each
        for each in erased
        if near.filter(
            belongs_to([each.associate_id], each.positions), each.until < START
        ).is_empty()
    ]
    ids = frozenset(each.associate_id for each in standing)
    known = {position for each in standing for position in each.positions}
    is_own = belongs_to(ids, known)
    own = near.filter(is_own)
    positions = frozenset((known - set(near["PositionID"])) | set(own["PositionID"])) - {""}
    marks = marks_in(own).union(*(each.marks for each in standing))

    # A name counts only where the manager's ID does not point to somebody else.
    others = rows.filter(~is_own, _POSITION != "").select(ManagerPositionID=_POSITION)
    unproven = (
        rows.select("ManagerName", "ManagerPositionID")
        .unique()
        .join(others, "ManagerPositionID", "anti")
    )
    candidates = unproven.collect()
    named = [name for name in candidates["ManagerName"].unique() if marked_words(name, marks)]
    their_ids = candidates.filter(pl.col("ManagerName").is_in(named))["ManagerPositionID"].to_list()
    manager = pl.col("ManagerPositionID")
    by_name = pl.col("ManagerName").is_in(named) & manager.is_in(their_ids)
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
