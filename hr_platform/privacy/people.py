"""Who is erased, and finding and blanking them in a snapshot's rows.

Files, the silver layer and the warehouse all go by `find_targets`, so they get the same values.
"""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from typing import Any

import polars as pl

from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import digest_of
from hr_platform.lake.store import Entry, LakeError
from hr_platform.privacy.digests import (
    Digests,
    digests_of,
    has_digest,
    name_words_found_in,
    spelling_of,
    words_of,
)
from hr_platform.privacy.erased import RECORD_FORMAT, Erased, latest_versions
from hr_platform.readers.ids import has_id
from hr_platform.schema.employment import HAS_DATED_EXIT, START, has_ended, has_leavers_status
from hr_platform.schema.tables import Schema, Table

NAMES = ("FirstName", "PreferredFirstName", "LastName")
CONTACTS = ("WorkEmail", "PersonalEmail", "WorkMobile", "PersonalMobile")
# The columns that identify a person, and say whether they have left or come back.
IDENTITY_COLUMNS = (
    *("AssociateID", "PositionID", "PositionStatus", "HireDate", "RehireDate", "TerminationDate"),
    *NAMES,
    *CONTACTS,
)
_ASSOCIATE, _POSITION = pl.col("AssociateID"), pl.col("PositionID")
_MANAGER = pl.col("ManagerPositionID")
_HOLDER = pl.concat_str(_POSITION, _ASSOCIATE, separator="\x1f")


def erased_people(lake: Lake) -> list[Erased]:
    """The latest record of each person. Every load asks, so that no file brings details back."""
    return latest_versions(list(stored_records(lake).values()))


def erased_ids(lake: Lake) -> list[str]:
    """Every ID of the erased people who have not come back."""
    return [key for each in erased_people(lake) if not each.back for key in each.ids]


def stored_records(lake: Lake) -> dict[str, Erased]:
    """The lake's records by their paths."""
    return {each.path: _read(lake, each) for each in lake.store.files(lake.record_path("erasures"))}


def record_path(lake: Lake, person: Erased) -> str:
    return lake.record_path(f"erasures/{digest_of(person.key)}.json")


def record_erasure(lake: Lake, person: Erased) -> None:
    content = person.model_dump_json(indent=2).encode()
    lake.store.write(record_path(lake, person), content, replace=True)


@cache
def new_salt(lake: Lake) -> str:
    """One salt for a lake's first records, since each further salt makes every search longer."""
    return secrets.token_hex(16)


@lru_cache(maxsize=100_000)
def _read(lake: Lake, entry: Entry) -> Erased:
    try:
        fields = json.loads(lake.store.read(entry.path))
        if "format" not in fields:
            return Erased.from_format_1(fields, new_salt(lake))
        if fields["format"] > RECORD_FORMAT:
            raise LakeError("A newer hr-platform wrote this lake's erasures. Upgrade this one.")
        return Erased.model_validate(fields)
    except (ValueError, KeyError, TypeError):
        raise LakeError(
            f"The record {entry.path} is damaged. Delete it, and the next run takes the "
            "warehouse's copy."
        ) from None


@dataclass(frozen=True)
class Targets:
    """How to tell the rows and cells of erased people in one snapshot."""

    # Those who are still erased on the snapshot's date.
    people: Sequence[Erased]
    # Whether a row is one of theirs, and whether it has one of them as its manager.
    is_own: pl.Expr
    names_as_manager: pl.Expr
    ids: frozenset[str]
    positions: frozenset[str]
    marks: Digests


def details_in(table: Table) -> list[str]:
    """The columns that describe the row's own person. ManagerName is somebody else's."""
    return [each.name for each in table.columns if each.personal and each.name != "ManagerName"]


def candidate_rows(rows: pl.LazyFrame, erased: Sequence[Erased]) -> pl.DataFrame:
    """The identity columns of the few rows that have one of these people's IDs or positions."""
    ids = (one for each in erased for one in each.ids)
    positions = (one for each in erased for one in each.positions)
    candidates = rows.filter(has_id(_ASSOCIATE, ids) | has_id(_POSITION, positions))
    return candidates.select(pl.col(*IDENTITY_COLUMNS, "^WholeName$")).collect()


def own_rows(rows: pl.DataFrame, person: Erased) -> pl.DataFrame:
    """The rows with their Associate ID, and those of their positions that are no other holder's."""
    by_id = has_id(_ASSOCIATE, person.ids)
    held = rows.filter(~by_id, has_id(_POSITION, person.positions))
    left_on = rows.filter(by_id, HAS_DATED_EXIT).select(pl.max("TerminationDate")).item()
    is_theirs = [
        not is_other_holder(row, person, left_on) and _is_same_holder(row, person)
        for row in held.iter_rows(named=True)
    ]
    return pl.concat([rows.filter(by_id), held.filter(pl.Series(is_theirs, dtype=pl.Boolean))])


def name_words_in(row: Mapping[str, Any]) -> set[str]:
    return {word for name in (*NAMES, "WholeName") for word in words_of(row.get(name) or "")}


def has_their_name(row: Mapping[str, Any], marks: Digests) -> bool:
    """Whether a row has a whole name, or a personal address, whose digest is in `marks`."""
    *firsts, last = (row[name] for name in NAMES)
    texts = [f"{first} {last}" for first in firsts if first and last]
    texts += filter(None, [row.get("WholeName"), row["PersonalEmail"]])
    return any(has_digest(marks, spelling_of(words_of(each))) for each in texts)


def has_another_name(row: Mapping[str, Any], person: Erased) -> bool:
    """Whether a row has a name, and no word of it is in theirs."""
    words = name_words_in(row)
    return bool(words) and not any(has_digest(person.name_words, word) for word in words)


def _start_in(row: Mapping[str, Any]) -> date | None:
    return max(filter(None, (row["HireDate"], row["RehireDate"])), default=None)


def is_other_holder(row: Mapping[str, Any], person: Erased, left_on: date | None = None) -> bool:
    """Whether a row of their position is somebody else's by its start, whatever its name.

    A predecessor's start is in the record. A successor has another ID, and started after they left.
    `left_on` stands in for their last day while the record is still being made.
    """
    start = _start_in(row)
    if not start or has_digest(person.starts, start):
        return False
    if has_digest(person.predecessors_starts, start):
        return True
    if not row["AssociateID"]:
        return False
    has_left = bool(person.last_day) or (left_on is not None and left_on < start)
    return has_left and person.is_new_start(start)


def _is_same_holder(row: Mapping[str, Any], person: Erased) -> bool:
    """Whether a row of their position is theirs, though its Associate ID is blank or another.

    The name decides where it can. Otherwise, as in the marts, the same start means a corrected ID.
    """
    is_unidentified = not row["AssociateID"]
    if has_their_name(row, person.marks) or (is_unidentified and not name_words_in(row)):
        return True
    if has_another_name(row, person) and (person.name_words or not is_unidentified):
        return False
    start = _start_in(row)
    return has_digest(person.starts, start) if start and person.starts else is_unidentified


def is_rehired(own: pl.DataFrame, person: Erased) -> bool:
    """Whether `own` rows show a new start after the person left.

    On a row that still has a leaver's status, a changed start is only a correction.
    """
    starts = own.filter(HAS_DATED_EXIT | ~has_leavers_status(own)).select(START).to_series()
    return any(map(person.is_new_start, starts.drop_nulls().unique()))


def is_employed_on(own: pl.DataFrame, day: date) -> bool:
    """Whether one of `own` rows shows them employed on `day`, by both its dates and its status."""
    return not own.filter(~has_ended(own, day), ~has_leavers_status(own)).is_empty()


def _is_back(own: pl.DataFrame, person: Erased, day: date | None) -> bool:
    """Whether they are employed again by the snapshot of `day`. No `day` counts as the newest."""
    if is_rehired(own, person):
        return True
    if not person.back:
        return False
    if day is None or day > person.back.day:
        return True
    # An earlier file of the same date may still show them as gone.
    return day == person.back.day and is_employed_on(own, day)


def spellings_in(own: pl.DataFrame) -> set[str]:
    """The whole names and the addresses in a person's own rows."""
    whole = own.select(pl.col(*CONTACTS, "^WholeName$")).unpivot()["value"]
    texts = pl.concat([_full_names(own), whole]).drop_nulls().unique()
    return {spelling_of(words) for each in texts if (words := words_of(each))}


def _managers_named(names: pl.Series, marks: Digests, others: pl.LazyFrame) -> list[str]:
    """Those of `names` that spell an erased person's name, and not a longer one of the others'."""
    found = {
        name: words_of(name)
        for name in names.drop_nulls().unique()
        if name_words_found_in(name, marks)
    }
    if not found:
        return []
    words = list({word for each in found.values() for word in each})
    alike = others.filter(pl.col("LastName").str.to_lowercase().str.contains_any(words))
    others_names = {
        spelling_of(words_of(each)) for each in _full_names(alike.select(NAMES).unique().collect())
    }
    taken = {each for each in others_names if not has_digest(marks, each)}
    return [name for name, each in found.items() if spelling_of(each) not in taken]


def find_targets(rows: pl.LazyFrame, erased: Sequence[Erased], day: date | None) -> Targets:
    """Find the erased people in the snapshot of `day`, leaving out those who are back by then."""
    candidates = candidate_rows(rows, erased)
    found = ((each, own_rows(candidates, each)) for each in erased)
    still_erased = {each: own for each, own in found if not _is_back(own, each, day)}
    own = pl.concat([candidates.clear(), *still_erased.values()])
    is_own = _HOLDER.is_in(own.select(_HOLDER).to_series().implode())
    ever_held = {position for each in still_erased for position in each.positions}
    absent = pl.DataFrame({"PositionID": list(ever_held)}, {"PositionID": pl.String}).filter(
        ~has_id(_POSITION, candidates["PositionID"])
    )
    positions = frozenset([*absent["PositionID"], *own["PositionID"]]) - {""}
    marks: Digests = frozenset().union(
        *(
            each.marks | digests_of(spellings_in(one), each.salt)
            for each, one in still_erased.items()
        )
    )
    other_holders = candidates.filter(~is_own).iter_rows(named=True)
    of_namesakes = [row["PositionID"] for row in other_holders if has_their_name(row, marks)]
    might_mean_them = has_id(_POSITION, ever_held) & ~has_id(_POSITION, of_namesakes)
    others = rows.filter(~is_own, _POSITION != "")
    by_name = _names_them_as_manager(rows, marks, others, others.filter(~might_mean_them))
    written = rows.select(_MANAGER.unique()).filter(has_id(_MANAGER, positions)).collect()
    by_id = _MANAGER.is_in(written.to_series().to_list())
    ids = frozenset(one for each in still_erased for one in each.ids)
    return Targets(list(still_erased), is_own, by_id | by_name, ids, positions, marks)


def _names_them_as_manager(
    rows: pl.LazyFrame, marks: Digests, others: pl.LazyFrame, other_managers: pl.LazyFrame
) -> pl.Expr:
    """Whether each row's manager has their name, and a Position ID of none of `other_managers`."""
    unproven = (
        rows.select("ManagerName", _MANAGER)
        .unique()
        .join(other_managers.select(ManagerPositionID=_POSITION), "ManagerPositionID", "anti")
        .collect()
    )
    is_named = pl.col("ManagerName").is_in(_managers_named(unproven["ManagerName"], marks, others))
    return is_named & _MANAGER.is_in(unproven.filter(is_named)["ManagerPositionID"].to_list())


def blanked(
    schema: Schema, rows: pl.LazyFrame, erased: Sequence[Erased], day: date | None = None
) -> pl.LazyFrame:
    """A snapshot's rows without the erased people's details, or their names as managers."""
    return snapshot_without(schema, rows, find_targets(rows, erased, day)) if erased else rows


def snapshot_without(schema: Schema, rows: pl.LazyFrame, targets: Targets) -> pl.LazyFrame:
    """Blank their details and their restricted attributes. The open attributes stay."""
    restricted = schema.restricted_in(rows.collect_schema())
    kept = rows.with_columns(pl.when(~targets.is_own).then(name) for name in restricted)
    return without_targets(schema.snapshot, kept, targets)


def without_targets(table: Table, rows: pl.LazyFrame, targets: Targets) -> pl.LazyFrame:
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
