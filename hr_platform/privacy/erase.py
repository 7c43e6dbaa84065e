"""Erases people: records who they are, clears every place, and reports what is left."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from hr_platform.errors import PlatformError, UsageError
from hr_platform.installation import Installation
from hr_platform.privacy.erased import Erased, latest_versions
from hr_platform.privacy.finishing import (
    all_records,
    clear_lake,
    clear_warehouse,
    sync_records,
)
from hr_platform.privacy.identify import Leaver, PeopleIndex
from hr_platform.privacy.inventory import Places
from hr_platform.privacy.people import record_erasure
from hr_platform.privacy.sweep import Sweep, SweepResult
from hr_platform.readers.ids import id_key
from hr_platform.warehouse.records import read_headings

_KEPT_AT_LEAST = timedelta(days=365)


@dataclass(frozen=True)
class ErasureReport:
    """What an erasure touched or, if it was only a preview, what it would touch."""

    is_preview: bool
    fact_rows: int
    feed_rows: int
    files: list[str]
    # Each place that may still hold their details, with the reason and the next step.
    uncleared: list[str]
    # When each person left, and where erased data may live on, a sentence each.
    notes: list[str]

    def __str__(self) -> str:
        verb = "Would erase" if self.is_preview else "Erased"
        lines = [
            f"{verb} their details in {self.fact_rows:,} rows of FactEmployee, and their name as "
            f"manager on other rows. Rows of feeds: {self.feed_rows:,}.",
            f"Files: {len(self.files):,}",
            *(f"  {path}" for path in self.files),
            "IDs, dates, codes and open attributes stay, so no open figure moves. Restricted "
            "attributes go, and the marts that hold them are built again.",
            *self.notes,
            *(f"Not cleared: {place}" for place in self.uncleared),
            *(["Then erase again, to check."] if self.uncleared else []),
        ]
        return "\n".join(lines)


def erase(installation: Installation, ids: Sequence[str], by: str, *, write: bool) -> ErasureReport:
    """Erase the people with these Associate IDs, or without `write` only find where they are.

    It is safe to kill: once they are recorded, any run finishes it.
    """
    if not ids or not all(each.strip() for each in ids):
        raise UsageError("An Associate ID is blank.")
    ids = list({id_key(each): each.strip() for each in ids}.values())
    swept = SweepResult()
    with installation.warehouse as warehouse:
        erased, places = all_records(installation)
        sweep = Sweep(installation, places, write=False)
        index = PeopleIndex(sweep, ids)
        leavers = [index.identify(each, by, erased) for each in ids]
        people = latest_versions([each.record for each in leavers])
        for leaver in (each for each in leavers if not each.last_day):
            _check_is_known(sweep, leaver.record, erased)
        if write:
            # First, so that from now on every load leaves them out.
            for person in people:
                record_erasure(installation.lake, person)
            people, places = sync_records(installation, read_headings(warehouse))
            sweep = Sweep(installation, places, write=True)
            clear_warehouse(sweep, people, swept)
            clear_lake(sweep, people, swept)
        else:
            sweep.warehouses(people, swept)
            sweep.lake(people, swept)
    notes = [] if write else [note for each in leavers for note in _about_leaving(each)]
    notes += _scope_notes(installation, places, swept)
    return ErasureReport(
        not write, swept.fact_rows, swept.feed_rows, swept.files, swept.uncleared, notes
    )


def _check_is_known(sweep: Sweep, person: Erased, erased: Sequence[Erased]) -> None:
    """Refuse somebody whom no export lists, unless a feed does or they were erased before."""
    if any(each.key == person.key for each in erased):
        return
    found = SweepResult()
    sweep.warehouses([person], found)
    if not found.feed_rows:
        sweep.lake([person], found)
    if not (found.feed_rows or found.files):
        raise PlatformError(
            f"Nobody has the Associate ID {person.associate_id}. Nothing was erased."
        )


def _about_leaving(leaver: Leaver) -> list[str]:
    who, day = leaver.record.associate_id, leaver.last_day
    if day is None:
        return [f"No export lists {who}, so check that they have left."]
    warning = (
        "Warning: that is less than a year ago, and employers must keep a leaver's records for a "
        "time that the law sets. Check that yours are kept elsewhere, or may go."
    )
    return [f"{who} left on {day}.", *([warning] if date.today() - day < _KEPT_AT_LEAST else [])]


def _scope_notes(installation: Installation, places: Places, swept: SweepResult) -> list[str]:
    """The notes on how far the erasure reaches."""
    others = sorted(set(swept.schemas) - {installation.warehouse.dialect.schema})
    unmarked = [name for name in installation.config.feeds if name.lower() not in places.feeds]
    limits = [
        others and f"Those rows include other schemas that were loaded: {', '.join(others)}.",
        unmarked
        and f"Feeds without a person_column, searched but not changed: {', '.join(unmarked)}.",
        installation.config.extend.dbt_models
        and "The tables of your own dbt models go too, until the next refresh builds them again.",
        "Not searched: backups, and folders or tables that are not the platform's.",
        installation.warehouse.dialect.retention,
        installation.lake.store.soft_delete_note,
    ]
    return [each for each in limits if isinstance(each, str) and each]
