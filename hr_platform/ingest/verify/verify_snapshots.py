"""Compares each date's files with its silver files, its facts and its attributes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date

import polars as pl

from hr_platform.adp.export import read_export
from hr_platform.ingest.exports.rereading import has_other_rules
from hr_platform.ingest.exports.snapshots import joined, without_restricted
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.verify.findings import BACKFILL, Finding, reload_date
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot, snapshots_by_date, winners
from hr_platform.lake.lake import LostFileError
from hr_platform.lake.receipts import EXPORTS
from hr_platform.lake.silver import Silver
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

_NO_FILE = "Load that date's file with `--date {}`. If the date is not wanted, delete this one."


def snapshot_findings(installation: Installation, plan: Plan) -> Iterator[Finding]:
    """How the silver layer, the facts and the dimensions differ from the exports in force."""
    schema, silver = installation.schema, Silver(installation.lake)
    winning = winners(plan.lake[EXPORTS].receipts)
    members, codes = installation.warehouse.members(), []
    for day, snapshot in tracked(winning.items(), "Checking the facts"):
        if any(each.is_pending for each in snapshot.files):
            continue
        if any(has_other_rules(each, installation.config) for each in snapshot.files):
            text = f"{snapshot.name} was read under other rules, which `backfill --reread` replaces"
            yield Finding("rules", text)
        in_file, in_silver = _parsed(installation, snapshot), silver.published_rows(snapshot)
        stored_whole = _in_restricted_silver(installation, snapshot)
        yield from _silver(installation, snapshot, in_file, in_silver, stored_whole)
        rows = next((each for each in (in_file, stored_whole, in_silver) if each is not None), None)
        if rows is not None and plan.warehouse.loads.get(day) == snapshot.ids:
            codes.append(look_up_keys(observed_codes(schema, rows.lazy(), day), members))
            yield from _facts(installation, snapshot, rows, codes[-1])
            yield from _attributes(installation, snapshot, rows)
    yield from _dates_without_files(installation, plan, winning)
    if len(codes) == len(winning) > 0:
        yield from _descriptions(installation, pl.concat(codes), members)


def _silver(
    installation: Installation,
    snapshot: Snapshot,
    in_file: pl.DataFrame | None,
    in_silver: pl.DataFrame | None,
    stored_whole: pl.DataFrame | None,
) -> Iterator[Finding]:
    """A date's open and restricted silver files against its rows. None stands for a lost file."""
    silver, day = Silver(installation.lake), snapshot.day
    if in_silver is None or (in_file is not None and _differs(installation, in_file, in_silver)):
        cure = reload_date(day) if in_file is not None else "Restore its file, named above."
        yield Finding("silver", f"{silver.path(day)} is missing, damaged or edited", cure)
    if in_file is None or not installation.schema.restricted_in(in_file.columns):
        return
    if stored_whole is None or _count_differing(in_file, stored_whole):
        paths = ", ".join(map(silver.restricted_path, snapshot.files))
        yield Finding("silver", f"{paths} is missing, damaged or edited", reload_date(day))


def _facts(
    installation: Installation, snapshot: Snapshot, rows: pl.DataFrame, codes: pl.DataFrame
) -> Iterator[Finding]:
    schema, day = installation.schema, snapshot.day
    expected = join_keys(schema, rows.lazy(), 0, codes).rows.drop(DATE_KEY.name).collect()
    stored = installation.warehouse.read_star(schema.facts, [day]).drop(DATE_KEY.name)
    if differing := _count_differing(expected, stored):
        text = f"{differing:,} rows of {day} differ from {snapshot.name}"
        yield Finding("facts", text, reload_date(day))


def _dates_without_files(
    installation: Installation, plan: Plan, winning: Mapping[date, Snapshot]
) -> Iterator[Finding]:
    """The dates that await a part, and those that are stored although no export gives them."""
    silver = Silver(installation.lake)
    for day, snapshot in snapshots_by_date(plan.lake[EXPORTS].receipts).items():
        if snapshot.awaited:
            yield Finding("files", f"{day} awaits {', '.join(snapshot.awaited)}")
    for day in sorted(silver.dates() - winning.keys()):
        yield Finding("silver", f"no file gives {silver.path(day)}", _NO_FILE.format(day))
    for day in installation.warehouse.snapshot_dates(besides=winning):
        if day in plan.warehouse.script_dates:
            text = f"{day} was loaded by the old script, and no receipt says from what"
            yield Finding("facts", text)
        elif not plan.warehouse.loads[day]:
            yield Finding("facts", f"{day} was withdrawn, but has rows", "Delete them.")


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
    """Whether the open silver file differs. It may still have an attribute that is off by now."""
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
            yield Finding("dimensions", text, BACKFILL)
