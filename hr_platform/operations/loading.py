"""The operations that change the lake and the warehouse."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from hr_platform.defs.operator_jobs import OUTCOME_TAG
from hr_platform.errors import PlatformError, SomeFilesError, UsageError
from hr_platform.ingest.completeness import awaits_reload
from hr_platform.ingest.exports.legacy_archive import unplaced_files
from hr_platform.ingest.exports.rereading import has_other_rules
from hr_platform.ingest.restores import recover_receipts
from hr_platform.ingest.work import ALL_DATES
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.gold import Gold
from hr_platform.operations.files import Delivery, Outcome, upload
from hr_platform.operations.runner import Runner, writing
from hr_platform.privacy import erase as erasure


class PartlyErased(PlatformError):
    """An erasure could not clear every file. Its report lists those that are left."""

    def __init__(self, report: str, outcome: Outcome) -> None:
        super().__init__("\n".join([report, *map(str, outcome.failures)]))
        self.report, self.outcome = report, outcome


def load(
    installation: Installation, delivery: Delivery, *, marts: bool = True, by: str = ""
) -> Outcome:
    """Upload files, then run intake, the loads and the marts for all that waits."""
    with writing(installation, by) as runner:
        uploaded = upload(installation.lake, installation.config, delivery)
        runner.follow_plan(marts=marts, uploaded=uploaded)
        return runner.outcome()


def backfill(
    installation: Installation,
    first: date | None = None,
    last: date | None = None,
    *,
    reread: bool = False,
    marts: bool = True,
) -> Outcome:
    """Load a span of dates again from the archive or, without one, all dates and all feeds.

    Each file is read as it was at first or, with `reread`, under today's rules. After all dates,
    the marts are built from nothing too.
    """
    span = (first or ALL_DATES[0], last or ALL_DATES[1])
    if span[0] > span[1]:
        raise UsageError("--from is later than --to. Swap them.")
    with writing(installation) as runner:
        if span == ALL_DATES:
            Gold(installation.lake).request_rebuild()
        runner.follow_plan(marts=marts, backfill=span, reread=reread)
        outcome = runner.outcome()
    winning = winners(installation.lake.exports.ledger.read().values())
    files = (each for day in outcome.days_loaded if day in winning for each in winning[day].files)
    others = sum(has_other_rules(each, installation.config) for each in files)
    return replace(outcome, read_under_other_rules=others, unplaced=unplaced_files(installation))


def recover(installation: Installation, *, marts: bool = True) -> tuple[int, Outcome]:
    """Give an older lake the receipts that the warehouse has. Returns their number too."""
    with writing(installation) as runner:
        recovered = recover_receipts(installation)
        runner.follow_plan(marts=marts)
        return len(recovered), runner.outcome()


def release(
    installation: Installation,
    name: str,
    reason: str,
    day: date | None = None,
    without: Sequence[str] = (),
    *,
    marts: bool = True,
    by: str = "",
) -> Outcome:
    """Load a held file anyway, or bring a withdrawn one back."""
    config = {"name": name, "reason": reason, "date": str(day or ""), "without": list(without)}
    return _correct(installation, "release", config, marts, by)


def withdraw(
    installation: Installation,
    name: str,
    reason: str,
    *,
    delete: bool = False,
    marts: bool = True,
    by: str = "",
) -> Outcome:
    """Take a file's rows out of the warehouse and, with `delete`, its bytes out of the lake."""
    return _correct(
        installation, "withdraw", {"name": name, "reason": reason, "delete": delete}, marts, by
    )


def erase(
    installation: Installation, ids: Sequence[str], *, marts: bool = True, by: str = ""
) -> tuple[erasure.ErasureReport, Outcome]:
    """Remove former employees' details from every table and file.

    If a file cannot be cleared, the marts are still built, and then PartlyErased is raised.
    """
    config = {"associate_ids": list(ids), "confirm": True, "by": by}
    with writing(installation, by) as runner:
        try:
            run = runner.run("erase_people", {"ops": {"erase": {"config": config}}})
        except PlatformError as error:
            if runner.last_tags.get(OUTCOME_TAG) != "partly erased":
                raise
            raise PartlyErased(str(error), _after_erasure(installation, runner, marts)) from None
        return run.output_for_node("erase"), _after_erasure(installation, runner, marts)


def _after_erasure(installation: Installation, runner: Runner, marts: bool) -> Outcome:
    if awaits_reload(installation):
        # The erasure has replaced a changed attribute's column, which only a load fills.
        runner.follow_plan(marts=marts)
    elif marts:
        runner.refresh_marts_if_stale()
    return runner.outcome()


def preview_erasure(installation: Installation, ids: Sequence[str]) -> erasure.ErasureReport:
    """Find what `erase` would touch, and change nothing."""
    return erasure.erase(installation, ids, by="", write=False)


def _correct(
    installation: Installation, action: str, config: Mapping[str, object], marts: bool, by: str
) -> Outcome:
    with writing(installation, by) as runner:
        # A file that is held again fails this run. The outcome reports that hold instead.
        with suppress(SomeFilesError):
            runner.run(f"{action}_file", {"ops": {action: {"config": {**config, "by": by}}}})
        runner.follow_plan(marts=marts)
        return runner.outcome()
