"""An operator's release or withdrawal. It is written on the receipt, and then planned for."""

from datetime import date
from pathlib import PureWindowsPath

from hr_platform.errors import UsageError
from hr_platform.ingest.exports.export_source import ExportSource
from hr_platform.ingest.feeds.feed_source import FeedSource
from hr_platform.ingest.intake import Source, prepare_for_planning, save_verdict
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.status import FileStatus, status_of
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.dates import snapshots_by_date
from hr_platform.lake.receipts import GOOD, HELD_STATES, Action, Decision, Receipt, State


def open_source(installation: Installation, name: str) -> Source:
    """The source of the exports, or of the feed with this name."""
    return FeedSource(installation, name) if name else ExportSource(installation)


def release(
    installation: Installation, name: str, decision: Decision, day: date | None = None
) -> None:
    """Have a held or withdrawn file loaded, under `day` if one is given."""
    plan, source, receipt = _find(installation, name, decision.action)
    save_verdict(source, receipt, source.release(plan, receipt, decision, day))


def withdraw(installation: Installation, name: str, decision: Decision) -> None:
    """Have a file taken out. Deleting it deletes its duplicates too."""
    plan, source, receipt = _find(installation, name, decision.action)
    ledger, stored = source.area.ledger, plan.lake[receipt.feed].receipts
    state = State.DELETING if decision.action == "delete" else State.WITHDRAWING
    withdrawn = source.before_withdrawal(plan, receipt).decided(
        decision, state=state, reason=decision.reason
    )
    if state == State.DELETING:
        for repeat in (each for each in stored if each.repeat_of == receipt.id):
            ledger.replace(repeat, repeat.decided(decision, state=state))
    if receipt in stored:
        ledger.replace(receipt, withdrawn)
    elif (theirs := ledger.add(withdrawn)) != withdrawn:
        ledger.replace(theirs, theirs.decided(decision, state=state, reason=decision.reason))


def _find(installation: Installation, name: str, action: Action) -> tuple[Plan, Source, Receipt]:
    prepare_for_planning(installation)
    plan = current_plan(installation)
    receipts = [
        each
        for view in plan.lake.values()
        for each in (*view.receipts, *view.arrivals, *view.legacy)
        if each.id not in view.taken_away or each.state not in HELD_STATES
    ]
    receipt = _choose(receipts, name, action)
    return plan, open_source(installation, receipt.feed), receipt


def _choose(receipts: list[Receipt], name: str, action: Action) -> Receipt:
    """The one file that an operator means by its name as it came or is stored, its path or ID."""
    winning = snapshots_by_date(receipts)
    # A Windows path knows both separators, so a pasted path of either kind gives its name.
    wanted = PureWindowsPath(name).name
    named = [
        status_of(each, winning)
        for each in sorted(receipts, key=lambda each: each.rank)
        if wanted in (each.id, each.name, each.path.rpartition("/")[2])
    ]
    named = [each for each in named if each.receipt.path == name] or named
    if not named:
        raise UsageError(f"The lake has no file named {name}. `hr-platform status` lists them.")
    fitting = [status for status in named if _can_take(status, action, receipts)]
    if not fitting:
        state = "deleted" if _is_deleted(named[-1].receipt) else named[-1].state
        command = "backfill" if named[-1].receipt.is_legacy else "load"
        advice = f" Run `hr-platform {command}` first." if state == "waiting" else ""
        raise UsageError(f"{name} is {state}, so there is nothing to {action}.{advice}")
    # A repeat goes with the file that it repeats.
    ids = {each.receipt.id for each in fitting}
    fitting = [each for each in fitting if each.receipt.repeat_of not in ids]
    # An earlier withdrawal is released only if nothing else has that name.
    if action == "release":
        fitting = [each for each in fitting if each.state != "withdrawn"] or fitting
    # A corrected file has the faulty one's name. In a feed, releasing that could double its rows.
    if action == "release" and fitting[-1].receipt.feed:
        fitting += [each for each in named if each.state == "loaded"]
    # Of versions of one date the latest is meant, but not where one is held and another loaded.
    kinds = {
        (each.receipt.snapshot_date, each.receipt.parts, each.state == "held") for each in fitting
    }
    can_be_undone = action != "delete" and fitting[0].receipt.snapshot_date
    if len(fitting) > 1 and not (len(kinds) == 1 and can_be_undone):
        choices = "; ".join(
            f"{each.receipt.id} ({each.state}, {each.receipt.snapshot_date or 'no date'}, "
            f"came {each.receipt.arrived_at:%Y-%m-%d %H:%M} UTC)"
            for each in fitting
        )
        raise UsageError(f"Several files are named {name}. Give one's ID instead: {choices}.")
    return fitting[-1].receipt


def _can_take(status: FileStatus, action: Action, receipts: list[Receipt]) -> bool:
    """Whether the action means anything for a file in this state."""
    receipt = status.receipt
    if receipt.state == State.DISCARDED:
        return action != "release"
    if _is_deleted(receipt):
        return False
    if action == "release":
        has_no_original = any(e.id == receipt.repeat_of and _is_deleted(e) for e in receipts)
        awaits_parts = status.state == "waiting" and receipt.state in GOOD and bool(status.reason)
        return status.state in ("held", "withdrawn") or has_no_original or awaits_parts
    return action == "delete" or status.state not in ("withdrawn", "duplicate")


def _is_deleted(receipt: Receipt) -> bool:
    return receipt.state in (State.DELETING, State.DELETED, State.DISCARDED)
