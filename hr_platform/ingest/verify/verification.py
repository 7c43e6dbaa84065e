"""Checks that the warehouse is exactly what the files say, and names the cure for each difference.

It changes nothing, and its findings name files, dates and counts, never a person.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from hr_platform.ingest.exports.legacy_archive import unplaced_files
from hr_platform.ingest.plan import Plan, make_plan
from hr_platform.ingest.restores import WAYS_ON, lake_lacks
from hr_platform.ingest.verify.findings import LOAD, Finding
from hr_platform.ingest.verify.verify_feeds import feed_findings
from hr_platform.ingest.verify.verify_marts import mart_findings
from hr_platform.ingest.verify.verify_snapshots import snapshot_findings
from hr_platform.ingest.views import own_project_mark, view_lake, view_warehouse
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.lake import (
    ERROR_FILE_SUFFIX,
    Area,
    LostFileError,
    is_scratch,
    reserved_paths,
    way_back,
)
from hr_platform.lake.receipts import EXPORTS, GOOD, HELD_STATES, Receipt, State, checksum_of
from hr_platform.marts.project import build_mark
from hr_platform.privacy.finishing import unfinished_erasures
from hr_platform.progress import tracked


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
            *snapshot_findings(installation, plan),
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
            yield Finding("files", f"the work on {receipt.name} is not finished", LOAD)
        elif receipt.state in HELD_STATES:
            yield Finding("files", f"{receipt.path} is held")
        elif receipt.state not in (State.DELETED, State.DISCARDED):
            yield from _archived(area, receipt)
        if receipt.id in behind:
            how = "lacks" if receipt.state in GOOD else "still has the withdrawn"
            yield Finding("warehouse", f"it {how} {receipt.name}", LOAD)
    for day in work.misdated:
        yield Finding("warehouse", f"it has {day} from a file that now has another date", LOAD)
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


def _erasures(installation: Installation) -> Iterator[Finding]:
    for sentences in unfinished_erasures(installation):
        text, _, cure = sentences.rpartition(". ")
        yield Finding("erasures", text or cure.removesuffix("."), cure if text else "Erase again.")
