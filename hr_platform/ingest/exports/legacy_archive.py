"""The files that the old script archived, and the dates that it loaded.

Its files are validated only when their date is about to change, and are never moved.
`warehouse/legacy.py` has the rules for the script's tables.
"""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from hr_platform.adp.export import read_export
from hr_platform.adp.headers import ReadOptions
from hr_platform.adp.pairs import Roster
from hr_platform.config import Config
from hr_platform.errors import PlatformError, first_few
from hr_platform.ingest.feeds.former_feeds import former_areas
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.work import Files
from hr_platform.installation import Installation
from hr_platform.lake.lake import as_sent, is_scratch, reserved_paths
from hr_platform.lake.receipts import EXPORTS, TAKEN_OUT, Receipt, digest_of
from hr_platform.lake.store import Entry
from hr_platform.readers.file_names import snapshot_time
from hr_platform.readers.limits import check_size

# Before any file of ours, whatever a copy of the folder has done to the files' own times.
ARRIVED_AT = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_NAMED = 3


def legacy_receipts(archived: list[Entry], known: Collection[Receipt], config: Config) -> Files:
    """An unsaved receipt for each dated file in processed/ that has no receipt, oldest first."""
    ours, ids = reserved_paths(known), {each.id for each in known}
    receipts, rivals = [], Counter[datetime]()
    # Of files with one timestamp, `name~2` and a later stamp in the name were archived later.
    for entry in sorted(archived, key=lambda e: (as_sent(e.name), len(e.name), e.name)):
        if entry.path in ours or is_scratch(entry.name):
            continue
        if time := snapshot_time(entry.name, config.reading.name_pattern):
            receipts.append(
                Receipt(
                    id=digest_of(entry.path),
                    name=entry.name,
                    origin="archived by script",
                    arrived_at=ARRIVED_AT + timedelta(microseconds=rivals[time]),
                    snapshot_time=time,
                    path=entry.path,
                )
            )
            rivals[time] += 1
    return tuple(sorted((each for each in receipts if each.id not in ids), key=lambda r: r.rank))


def unplaced_files(installation: Installation) -> list[str]:
    """A sentence on the files in processed/ that no backfill loads, if there are any."""
    lake, config, area = installation.lake, installation.config, installation.lake.exports
    areas = (*installation.areas.values(), *former_areas(lake, config))
    of_feeds = tuple(f"{each.processed}/" for each in areas if each.feed)
    ours = area.ledger.read().values()
    known = reserved_paths(
        [*ours, *legacy_receipts(area.store.files(area.processed), ours, config)]
    )
    paths = sorted(
        each.path
        for each in area.store.walk(area.processed)
        if not (each.path in known or each.path.startswith(of_feeds) or is_scratch(each.name))
    )
    sentence = (
        f"{first_few(paths, _MOST_NAMED)}: not loaded, being undated or in a subfolder. "
        "Pass any export among them to `hr-platform load`, with --date if its name has none"
    )
    return [sentence] if paths else []


def dates_only_in_warehouse(plan: Plan) -> set[date]:
    """The dates whose facts the old script loaded, and that nobody has withdrawn."""
    withdrawn = {
        each.snapshot_date
        for each in plan.lake[EXPORTS].receipts
        if each.state in TAKEN_OUT and each.origin == "loaded by script"
    }
    return set(plan.warehouse.script_dates.difference(withdrawn))


def roster_from_warehouse(installation: Installation, day: date) -> Roster:
    """A date's facts, with codes for keys. The columns with values stand for its file's headers."""
    warehouse, schema = installation.warehouse, installation.schema
    filled = warehouse.filled_columns(day)
    headers = tuple(header for name, header in schema.headers.items() if name in filled)
    return Roster(day, warehouse.read_snapshot(day).lazy(), headers)


def roster_from_file(
    installation: Installation, receipt: Receipt, day: date, options: ReadOptions
) -> Roster | None:
    """A file that has no silver file. None if it is unreadable, since it must block no other."""
    with suppress(PlatformError):
        if entry := installation.lake.exports.locate(receipt):
            check_size(entry.size)
            content = installation.lake.store.read(entry.path)
            export = read_export(installation.schema, content, options, day)
            return Roster(day, export.rows.lazy(), export.columns)
    return None


def was_loaded_by_script(installation: Installation, plan: Plan, receipt: Receipt) -> bool:
    """Whether the script's facts for a date came from this file.

    It kept no log, but it loaded each date's last file. So compare that one's Position IDs.
    """
    day, view = receipt.snapshot_date, plan.lake[EXPORTS]
    if not (receipt.is_legacy and receipt.contents and day) or day in plan.warehouse.loads:
        return False
    rivals = (each for each in (*view.legacy, *view.receipts) if each.is_legacy)
    if any(each.snapshot_date == day and each.rank > receipt.rank for each in rivals):
        return False
    file = roster_from_file(installation, receipt, day, receipt.contents.options)
    stored = installation.warehouse.read_positions(day, ["PositionID"])["PositionID"]
    return file is not None and set(stored) == set(file.stated["PositionID"])
