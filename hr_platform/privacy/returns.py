"""Ends an erasure from the export that shows the person as rehired or reinstated."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

import polars as pl

from hr_platform.installation import Installation
from hr_platform.lake.dates import snapshots_by_date
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import GOOD, HELD_STATES, TAKEN_OUT, Receipt, State
from hr_platform.lake.silver import Silver
from hr_platform.privacy.erased import Erased, Return
from hr_platform.privacy.people import (
    IDENTITY_COLUMNS,
    candidate_rows,
    erased_people,
    is_employed_on,
    is_rehired,
    own_rows,
    record_erasure,
)

RETURNED = (
    "it shows an erased person as rehired or reinstated, so their details are kept from its date "
    "on. If that is wrong, withdraw it"
)


def not_returning(
    lake: Lake, erased: Sequence[Erased], receipt: Receipt | None, rows: pl.LazyFrame
) -> list[Erased]:
    """The erased people, less those whom this export would bring back if it were loaded."""
    if not (erased and receipt):
        return list(erased)
    candidates = candidate_rows(rows, erased)
    return [each for each in erased if not _shows_return(lake, each, receipt, candidates)]


def note_returns(installation: Installation, accepted: Receipt) -> bool:
    """Record whom a newly accepted export shows as employed again. True if there is anyone."""
    lake, day = installation.lake, accepted.snapshot_date
    erased = erased_people(lake)
    if not (erased and day) or (rows := Silver(lake).scan(accepted)) is None:
        return False
    candidates, back = candidate_rows(rows, erased), Return(receipt_id=accepted.id, day=day)
    for person in erased:
        if person.back and person.back.day == day:
            # It may correct the file that brought them back.
            review_return(installation, person, accepted)
        elif not person.back and _shows_return(lake, person, accepted, candidates):
            record_erasure(lake, person.changed(back=back))
    return any(each.back == back for each in erased_people(lake))


def forget_returns(installation: Installation, gone: Receipt) -> None:
    """Take back the returns of an export that was taken away before it was loaded."""
    for person in erased_people(installation.lake):
        if person.back and person.back.receipt_id == gone.id:
            review_return(installation, person, gone.changed(state=State.WITHDRAWN))


def review_return(installation: Installation, person: Erased, *unsaved: Receipt) -> None:
    """Check a person's return against today's exports. If none shows it, erase them again."""
    assert person.back
    ledger = installation.lake.exports.ledger.read() | {each.id: each for each in unsaved}
    dates = snapshots_by_date(ledger.values())
    later = [file for day in dates if day >= person.back.day for file in dates[day].files]
    if (back := first_return(installation, person, later)) != person.back:
        record_erasure(installation.lake, person.changed(back=back, due=datetime.now(UTC)))


def has_withdrawn_return(lake: Lake, person: Erased) -> bool:
    """Whether the export that brought them back has been withdrawn since."""
    file = lake.exports.ledger.get(person.back.receipt_id) if person.back else None
    return bool(file and file.state in TAKEN_OUT)


def first_return(
    installation: Installation, person: Erased, files: Iterable[Receipt]
) -> Return | None:
    """The first of these good exports that shows the person as back."""
    for file in sorted(files, key=lambda each: each.rank):
        assert file.snapshot_date
        candidates = candidate_rows(rows_of(installation, file), [person])
        if _shows_return(installation.lake, person, file, candidates):
            return Return(receipt_id=file.id, day=file.snapshot_date)
    return None


def rows_of(installation: Installation, file: Receipt) -> pl.LazyFrame:
    """A good export's rows from the silver layer, or else from the warehouse."""
    if (rows := Silver(installation.lake).scan(file)) is not None:
        return rows
    return installation.warehouse.read_positions(
        file.snapshot_date or date.min, IDENTITY_COLUMNS
    ).lazy()


def _shows_return(lake: Lake, person: Erased, file: Receipt, candidates: pl.DataFrame) -> bool:
    """Whether a file shows a rehire or, if it came as the newest export, a reinstatement."""
    own, day = own_rows(candidates, person), file.snapshot_date
    if own.is_empty():
        return False
    if is_rehired(own, person):
        return True
    is_later = day and (day, file.arrived_at) > (person.as_of, person.at)
    return bool(day and is_later and is_employed_on(own, day) and _came_as_newest(lake, file))


def _came_as_newest(lake: Lake, file: Receipt) -> bool:
    """Whether the file was neither late, nor sent again, nor held as stale or unreadable."""
    is_suspect = file.state in HELD_STATES and (file.held_against or not file.contents)
    if is_suspect or file.repeat_of or file.state not in {*GOOD, *HELD_STATES, State.WAITING}:
        return False
    releases = (each.at for each in file.decisions if each.action == "release")
    came = max([file.arrived_at, *releases])
    others = [each for each in lake.exports.ledger.read().values() if each.id != file.id]
    is_superseded = any(
        each.arrived_at <= came or each.snapshot_date == file.snapshot_date
        for each in others
        if each.state in GOOD and each.rank > file.rank
        if not (file.parts and each.parts and set(file.parts).isdisjoint(each.parts))
    )
    is_sent_again = any(
        (each.snapshot_date or date.max) < (file.snapshot_date or date.min)
        for each in others
        if file.checksum in each.checksums
    )
    return not (is_superseded or is_sent_again)
