"""Checks that the warehouse is exactly what the files say, and names the cure for each difference.

It changes nothing, and its findings name files, dates and counts, never a person.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from hr_platform.adp.export import read_export
from hr_platform.ingest.exports.legacy_archive import unplaced_files
from hr_platform.ingest.exports.rereading import has_other_rules
from hr_platform.ingest.exports.snapshots import joined, without_restricted
from hr_platform.ingest.plan import Plan, make_plan
from hr_platform.ingest.restores import WAYS_ON, lake_lacks
from hr_platform.ingest.verify.findings import Finding, reload_date
from hr_platform.ingest.verify.verify_feeds import feed_findings
from hr_platform.ingest.verify.verify_marts import mart_findings
from hr_platform.ingest.views import own_project_mark, view_lake, view_warehouse
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot, snapshots_by_date, winners
from hr_platform.lake.lake import (
    ERROR_FILE_SUFFIX,
    Area,
    LostFileError,
    is_scratch,
    reserved_paths,
    way_back,
)
from hr_platform.lake.receipts import EXPORTS, GOOD, HELD_STATES, Receipt, State, checksum_of
from hr_platform.lake.silver import Silver
from hr_platform.marts.project import build_mark
from hr_platform.privacy.finishing import unfinished_erasures
from hr_platform.progress import tracked
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.members import (
    Members,
    join_keys,
    look_up_keys,
    observed_codes,
    pick_code_and_description,
)
from hr_platform.schema.tables import DATE_KEY, UNDEFINED_KEY, dtype_of
from hr_platform.warehouse.stored import as_parsed

_LOAD = "Run `hr-platform load`."
_UNGIVEN = "Load that date's file with `--date {}`. If the date is not wanted, delete this one."


@dataclass(frozen=True)
class Verification:
    findings: list[Finding]
    files: int
    dates: int

    @property
    def differences(self) -> list[Finding]:
        return [each for each in self.findings if each.cure]


def verify(installation: Installation) -> Verification:
    """Compare the receipts, the archive, silver, the facts, the feeds, erasures and the marts."""
    config = installation.config
    with installation.warehouse:
        lake, warehouse = view_lake(installation.lake, config), view_warehouse(installation)
        if lacking := lake_lacks(lake, warehouse):
            texts = (f"the lake has no record of {each}" for each in lacking)
            return Verification([Finding("receipts", each, WAYS_ON) for each in texts], 0, 0)
        own = own_project_mark(installation.lake, config)
        plan = make_plan(lake, warehouse, config, build_mark(config), own_project_mark=own)
        findings = [
            *(one for area in installation.areas.values() for one in _files(area, plan)),
            *(Finding("archive", each) for each in unplaced_files(installation)),
            *_snapshots(installation, plan),
            *feed_findings(installation, plan),
            *_erasures(installation),
            *mart_findings(installation, plan),
        ]
    files = sum(len(each.receipts) for each in lake.values())
    return Verification(findings, files, len(winners(lake[EXPORTS].receipts)))


def _files(area: Area, plan: Plan) -> Iterator[Finding]:
    """One source's files against their receipts, and the work that is left on them."""
    view, work = plan.lake[area.feed], plan.work[area.feed]
    behind = {each.id for group in work.reopen for each in group}
    for receipt in tracked(view.receipts, "Checking the archive"):
        if receipt.id in view.taken_away:
            yield Finding("files", f"{receipt.name} was taken away before it was loaded")
        elif receipt.is_pending or receipt.state == State.WAITING:
            yield Finding("files", f"the work on {receipt.name} is not finished", _LOAD)
        elif receipt.state in HELD_STATES:
            yield Finding("files", f"{receipt.path} is held")
        elif receipt.state not in (State.DELETED, State.DISCARDED):
            yield from _archived(area, receipt)
        if receipt.id in behind:
            how = "lacks" if receipt.state in GOOD else "still has the withdrawn"
            yield Finding("warehouse", f"it {how} {receipt.name}", _LOAD)
    for day in work.misdated:
        yield Finding("warehouse", f"it has {day} from a file that now has another date", _LOAD)
    for receipt in view.arrivals:
        yield Finding("files", f"{receipt.path} waits to be loaded")
    if view.legacy:
        yield Finding("archive", f"{len(view.legacy):,} files are the old script's, and unread")
    known = reserved_paths([*view.receipts, *view.legacy])
    for entry in area.store.files(area.held):
        if not (
            entry.path in known or entry.name.endswith(ERROR_FILE_SUFFIX) or is_scratch(entry.name)
        ):
            cure = f"Move it to {area.unprocessed}/, or delete it."
            yield Finding("receipts", f"{entry.path} has none", cure)


def _archived(area: Area, receipt: Receipt) -> Iterator[Finding]:
    entry = area.locate(receipt)
    stored = checksum_of(area.store.read(entry.path)) if entry and receipt.checksum else None
    checksums = f"SHA-256 as received {receipt.checksum}, as stored {stored}"
    if stored in receipt.rewritten:
        yield Finding("archive", f"{receipt.path} was rewritten by an erasure: {checksums}")
    elif stored and stored != receipt.checksum:
        cure = f"Delete it. {way_back(receipt)}."
        yield Finding("archive", f"{receipt.path} has been edited: {checksums}", cure)
    elif not entry:
        try:
            area.read_original(receipt)
        except LostFileError:
            # Nothing rests on a file that was withdrawn, or that only repeats another.
            cure = f"{way_back(receipt)}." if receipt.state in GOOD else ""
            yield Finding("archive", f"{receipt.path or receipt.name} is gone", cure)


def _snapshots(installation: Installation, plan: Plan) -> Iterator[Finding]:
    """Each date's file against its silver file and its facts, value by value."""
    warehouse, schema, silver = (
        installation.warehouse,
        installation.schema,
        Silver(installation.lake),
    )
    winning = winners(plan.lake[EXPORTS].receipts)
    members, codes = warehouse.members(), []
    for day, snapshot in tracked(winning.items(), "Checking the facts"):
        if any(each.is_pending for each in snapshot.files):
            continue
        if any(has_other_rules(each, installation.config) for each in snapshot.files):
            text = f"{snapshot.name} was read under other rules, which `backfill --reread` replaces"
            yield Finding("rules", text)
        in_file, in_silver = _parsed(installation, snapshot), silver.published_rows(snapshot)
        if in_silver is None or (
            in_file is not None and _differs(installation, in_file, in_silver)
        ):
            cure = reload_date(day) if in_file is not None else "Restore its file, named above."
            yield Finding("silver", f"{silver.path(day)} is missing, damaged or edited", cure)
        stored_whole = _in_restricted_silver(installation, snapshot)
        if (
            in_file is not None
            and schema.restricted_in(in_file.columns)
            and (stored_whole is None or _count_differing(in_file, stored_whole))
        ):
            paths = ", ".join(map(silver.restricted_path, snapshot.files))
            yield Finding("silver", f"{paths} is missing, damaged or edited", reload_date(day))
        rows = next((each for each in (in_file, stored_whole, in_silver) if each is not None), None)
        if rows is None or plan.warehouse.loads.get(day) != snapshot.ids:
            continue
        codes.append(look_up_keys(observed_codes(schema, rows.lazy(), day), members))
        expected = join_keys(schema, rows.lazy(), 0, codes[-1]).rows.drop(DATE_KEY.name).collect()
        stored = warehouse.read_star(schema.facts, [day]).drop(DATE_KEY.name)
        if differing := _count_differing(expected, stored):
            text = f"{differing:,} rows of {day} differ from {snapshot.name}"
            yield Finding("facts", text, reload_date(day))
        yield from _attributes(installation, snapshot, rows)

    for day, snapshot in snapshots_by_date(plan.lake[EXPORTS].receipts).items():
        if snapshot.awaited:
            yield Finding("files", f"{day} awaits {', '.join(snapshot.awaited)}")
    for day in sorted(silver.dates() - winning.keys()):
        yield Finding("silver", f"no file gives {silver.path(day)}", _UNGIVEN.format(day))
    for day in warehouse.snapshot_dates(besides=winning):
        if day in plan.warehouse.script_dates:
            yield Finding(
                "facts", f"{day} was loaded by the old script, and no receipt says from what"
            )
        elif not plan.warehouse.loads[day]:
            yield Finding("facts", f"{day} was withdrawn, but has rows", "Delete them.")
    if len(codes) == len(winning) > 0:
        yield from _descriptions(installation, pl.concat(codes), members)


def _parsed(installation: Installation, snapshot: Snapshot) -> pl.DataFrame | None:
    """The rows that the archive gives for a date, with the erased blanked."""
    lake, schema = installation.lake, installation.schema
    try:
        exports = [
            read_export(
                schema, lake.exports.read_original(each), each.contents.options, snapshot.day
            )
            for each in snapshot.files
            if each.contents
        ]
    except (LostFileError, UnreadableFile):
        return None
    return joined(installation, snapshot, [each.rows.lazy() for each in exports]).collect()


def _differs(installation: Installation, in_file: pl.DataFrame, in_silver: pl.DataFrame) -> bool:
    """An attribute that was open until it was unlisted may be in the silver file, or not."""
    schema = installation.schema
    unlisted = set(schema.attributes_in(in_silver.columns)) - {e.name for e in schema.attributes}
    expected = without_restricted(schema, in_file.lazy()).collect()
    return _count_differing(expected, in_silver.drop(unlisted)) > 0


def _in_restricted_silver(installation: Installation, snapshot: Snapshot) -> pl.DataFrame | None:
    """The rows that the silver layer gives for a date which has restricted attributes."""
    names = (each.name for file in snapshot.files for each in file.attributes)
    if not installation.schema.restricted_in(names):
        return None
    frames = [Silver(installation.lake).scan_whole(each) for each in snapshot.files]
    found = [each for each in frames if each is not None]
    with suppress(pl.exceptions.PolarsError):
        return (
            joined(installation, snapshot, found).collect() if len(found) == len(frames) else None
        )
    return None


def _attributes(
    installation: Installation, snapshot: Snapshot, rows: pl.DataFrame
) -> Iterator[Finding]:
    """A date's attributes that are on, against both tables. A row without a value says nothing."""
    for restricted in (False, True):
        _, position, *columns = installation.schema.attribute_table(restricted).columns
        if not columns:
            continue
        stored = installation.warehouse.read_attributes(snapshot.day, restricted=restricted)
        blanks = {each.name: pl.lit(None, dtype_of(each.kind)) for each in columns}
        expected, found = (
            each.select(
                position.name, **(blanks | {n: pl.col(n) for n in blanks if n in each})
            ).filter(pl.any_horizontal(pl.col(list(blanks)).is_not_null()))
            for each in (rows, stored)
        )
        if differing := _count_differing(expected, found):
            kind = "restricted" if restricted else "open"
            text = f"{differing:,} {kind} rows of {snapshot.day} differ from {snapshot.name}"
            yield Finding("attributes", text, reload_date(snapshot.day))


def _count_differing(expected: pl.DataFrame, stored: pl.DataFrame) -> int:
    """The number of rows that would have to be changed, added or removed."""
    if expected.schema != stored.schema:
        return max(expected.height, stored.height)
    one, other = (as_parsed(each).hash_rows() for each in (expected, stored))
    same = one.is_in(other.implode()).sum()
    return max(one.len(), other.len()) - int(same)


def _descriptions(
    installation: Installation, codes: pl.DataFrame, members: Members
) -> Iterator[Finding]:
    """The wording of the dimensions that we created, against the newest file that gives any."""
    said = pick_code_and_description(codes.filter(pl.col("Key") != UNDEFINED_KEY), "Key")
    reworded = said.filter(pl.col("Description") != "").join(
        members.rows, ["Dimension", "Key", "Description"], "anti"
    )
    with installation.warehouse.inspected() as layout:
        ours = [each for each in installation.schema.dimensions if each.table.name in layout.ours]
    for dimension in ours:
        if count := reworded.filter(Dimension=dimension.subject).height:
            text = f"{count:,} descriptions in {dimension.table.name} are not those of the files"
            yield Finding("dimensions", text, "Run `hr-platform backfill`.")


def _erasures(installation: Installation) -> Iterator[Finding]:
    for sentences in unfinished_erasures(installation):
        text, _, cure = sentences.rpartition(". ")
        yield Finding("erasures", text or cure.removesuffix("."), cure if text else "Erase again.")
