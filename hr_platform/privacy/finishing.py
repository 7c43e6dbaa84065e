"""Makes an erasure last: it is recorded in the lake and the warehouse, and any run finishes it.

Each of the two stores a checkpoint once it is cleared. A restore brings back the old checkpoint
with the old data, so comparing records and checkpoints shows whether anything is left to do.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from hr_platform.config import Config
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import digest_of
from hr_platform.lake.store import MissingError
from hr_platform.privacy.erased import RECORD_FORMAT, Erased, latest_versions
from hr_platform.privacy.inventory import Places, known_places, note_places
from hr_platform.privacy.people import (
    candidate_rows,
    erased_people,
    is_employed_on,
    own_rows,
    record_erasure,
    record_path,
    stored_records,
)
from hr_platform.privacy.returns import first_return, has_withdrawn_return, review_return, rows_of
from hr_platform.privacy.sweep import Sweep, SweepResult
from hr_platform.warehouse.records import (
    Heading,
    Record,
    read_headings,
    read_records,
    write_records,
)

_KIND, _FEEDS_KIND, _CHECKPOINT_KIND = "erasure", "erasure feeds", "erasure mark"
_LAKE_CHECKPOINT = "erasures-finished"


class _Checkpoint(BaseModel):
    # A digest of the erasures that are finished.
    fingerprint: str = ""
    # The paths that failed, and may work another time.
    to_retry: list[str] = []


def unfinished_in_lake(lake: Lake, config: Config) -> str:
    """A digest of the erasures that the lake is still to be cleared of. Empty if there are none."""
    if not (people := erased_people(lake)):
        return ""
    wanted, checkpoint = _fingerprint(people, config), _lake_checkpoint(lake)
    return wanted if checkpoint.fingerprint != wanted or checkpoint.to_retry else ""


def finish_erasures(installation: Installation, *, search_all: bool = False) -> list[str]:
    """Finish what a kill or a restore has left, and return what a full search could not clear.

    `search_all` ignores the checkpoints, since single files can be restored without them.
    """
    lake = installation.lake
    with installation.warehouse as warehouse:
        headings = read_headings(warehouse)
        people, places = sync_records(installation, headings)
        if not people:
            return []
        wanted, checkpoint = _fingerprint(people, installation.config), _lake_checkpoint(lake)
        is_lake_due = search_all or checkpoint.fingerprint != wanted
        sweep, swept = Sweep(installation, places, write=True), SweepResult()
        # The lake comes last, since the sensor sees only the lake's checkpoint.
        if search_all or _warehouse_checkpoint(wanted).heading not in headings:
            clear_warehouse(sweep, people, swept)
        if is_lake_due:
            clear_lake(sweep, people, swept, before_intake=True)
        elif checkpoint.to_retry:
            clear_lake(sweep, people, SweepResult(), checkpoint.to_retry, before_intake=True)
    return swept.uncleared


def clear_warehouse(sweep: Sweep, people: Sequence[Erased], swept: SweepResult) -> None:
    installation = sweep.installation
    sweep.warehouses(people, swept)
    checkpoint = _warehouse_checkpoint(_fingerprint(people, installation.config))
    _store(installation, [*_copies(erased_people(installation.lake), sweep.places), checkpoint])


def clear_lake(
    sweep: Sweep,
    people: Sequence[Erased],
    swept: SweepResult,
    only: Collection[str] | None = None,
    *,
    before_intake: bool = False,
) -> None:
    lake = sweep.installation.lake
    sweep.lake(people, swept, only, before_intake=before_intake)
    checkpoint = _Checkpoint(
        fingerprint=_fingerprint(people, sweep.installation.config), to_retry=swept.to_retry
    )
    lake.update_record(_LAKE_CHECKPOINT, checkpoint.model_dump_json().encode())


def all_records(installation: Installation) -> tuple[list[Erased], Places]:
    """The erasures and places that the lake or the warehouse has recorded. It writes nothing."""
    with installation.warehouse as warehouse:
        copies = map(Erased.model_validate_json, read_records(warehouse, _KIND).values())
        feeds = read_records(warehouse, _FEEDS_KIND).get("feeds", "{}")
    people = latest_versions([*copies, *stored_records(installation.lake).values()])
    return people, known_places(installation).merged_with(Places.model_validate_json(feeds))


def sync_records(
    installation: Installation, headings: Collection[Heading]
) -> tuple[list[Erased], Places]:
    """Copy the records that the lake or the warehouse lacks from the other, and return all."""
    lake = installation.lake
    people, places = erased_people(lake), known_places(installation)
    copies = {each for each in headings if each.kind in (_KIND, _FEEDS_KIND)}
    if copies != {each.heading for each in _copies(people, places)}:
        people, places = all_records(installation)
    note_places(installation, places)
    if not people:
        return people, places

    stored = stored_records(lake)
    current = list(filter(None, (_in_todays_format(installation, each) for each in people)))
    for person in current:
        if stored.get(record_path(lake, person)) != person:
            record_erasure(lake, person)
    for path in stored.keys() - {record_path(lake, each) for each in current}:
        lake.store.delete(path)
    for person in (each for each in current if has_withdrawn_return(lake, each)):
        review_return(installation, person)
    people = erased_people(lake)
    if not copies.issuperset(each.heading for each in _copies(people, places)):
        _store(installation, _copies(people, places))
    return people, places


def unfinished_erasures(installation: Installation) -> list[str]:
    """Each place that still has an erased person's details, and what to do. Changes nothing."""
    load, backfill = "Run `hr-platform load`.", "Run `hr-platform backfill`."
    with installation.warehouse as warehouse:
        people, places = all_records(installation)
        if not people:
            return []
        if old := sum(each.format < RECORD_FORMAT for each in people):
            return [f"{old:,} records are as an earlier release stored them. {load}"]
        headings, lake = read_headings(warehouse), installation.lake
        wanted = _fingerprint(people, installation.config)
        has_all_records = len(erased_people(lake)) == len(people)
        is_done = {
            "lake": _lake_checkpoint(lake).fingerprint == wanted and has_all_records,
            "warehouse": _warehouse_checkpoint(wanted).heading in headings,
        }
        sweep, swept = Sweep(installation, places, write=False), SweepResult()
        sweep.warehouses(people, swept)
        sweep.lake(people, swept, before_intake=True)
    return [
        *(f"one is not finished in the {side}. {load}" for side in is_done if not is_done[side]),
        *(
            f"{rows:,} rows in the schema {schema} have an erased person's details. {backfill}"
            for schema, rows in swept.schemas.items()
        ),
        *(f"{path} has an erased person's details. {backfill}" for path in swept.files),
        *swept.uncleared,
    ]


def _in_todays_format(installation: Installation, person: Erased) -> Erased | None:
    """The record with its rehire, which format 1 did not note. None if it erased nobody.

    For an ID typed in the wrong case, format 1 stored a record without positions and erased
    nothing. If that person is still employed, the record must not take effect now.
    """
    if person.format == RECORD_FORMAT:
        return person
    # Format 1 had no parts, so each date has one file.
    dates = winners(installation.lake.exports.ledger.read().values())
    files = {day: each.files[-1] for day, each in dates.items()}
    if files and not person.positions:
        newest = candidate_rows(rows_of(installation, files[max(files)]), [person])
        if is_employed_on(own_rows(newest, person), max(files)):
            return None
    later = [each for each in files.values() if each.arrived_at > person.at]
    return person.changed(back=first_return(installation, person, later))


def _fingerprint(people: Sequence[Erased], config: Config) -> str:
    """A digest of all that calls for a new sweep: erasures, person columns, open attributes."""
    erasures = [(each.key, each.format, each.due.isoformat()) for each in people]
    columns = sorted(
        (name, feeds[0].person_column) for name, feeds in Places.of(config).feeds.items()
    )
    open_names = sorted(name for name, e in config.attributes.items() if e.restricted is False)
    return digest_of(json.dumps([erasures, columns, *open_names]))


def _lake_checkpoint(lake: Lake) -> _Checkpoint:
    with suppress(MissingError, ValidationError):
        return _Checkpoint.model_validate_json(lake.store.read(lake.record_path(_LAKE_CHECKPOINT)))
    return _Checkpoint()


def _warehouse_checkpoint(fingerprint: str) -> Record:
    return Record(_CHECKPOINT_KIND, "finished", json.dumps(fingerprint))


def _copies(people: Sequence[Erased], places: Places) -> list[Record]:
    """The records as the warehouse stores them. A key is a digest, as a query log may keep it."""
    feeds = places.model_dump(mode="json", include={"feeds"}, exclude_defaults=True)
    return [
        *(Record(_KIND, digest_of(e.key), json.dumps(e.model_dump(mode="json"))) for e in people),
        *([Record(_FEEDS_KIND, "feeds", json.dumps(feeds))] if people else []),
    ]


def _store(installation: Installation, records: Sequence[Record]) -> None:
    def outdated() -> list[Record]:
        stored = read_headings(installation.warehouse)
        return [each for each in records if each.heading not in stored]

    write_records(installation.warehouse, outdated)
