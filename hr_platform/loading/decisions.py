"""An operator's corrections. Each is written on the receipt; intake then carries it out."""

import getpass
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Literal

from hr_platform.errors import PlatformError, UsageError
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Decision, Receipt
from hr_platform.loading.installation import Installation
from hr_platform.loading.judge import Judge
from hr_platform.loading.lookup import find_file


def decide(
    action: Literal["release", "withdraw", "delete", "erase"],
    reason: str,
    by: str = "",
    without: Collection[str] = (),
) -> Decision:
    if not reason.strip():
        raise UsageError("Give a reason: it is kept with the decision.")
    return Decision(
        action=action,
        by=by or getpass.getuser(),
        at=datetime.now(UTC),
        reason=reason.strip(),
        without=tuple(without),
    )


def release(
    installation: Installation, judge: Judge, name: str, decision: Decision, day: date | None
) -> None:
    receipt = find_file(installation, name, "release")
    if receipt.feed:
        raise UsageError(
            f"{name} belongs to a feed. Correct it, and send its whole batch again with "
            f"`hr-platform load --feed {receipt.feed} FILE...`."
        )
    dated = receipt
    if day and day != receipt.snapshot_date:
        if receipt.verdict == "withdrawn" and receipt.id in installation.lake.ledger.open_ids:
            raise PlatformError(f"{name} is still being withdrawn. Run `hr-platform load` first.")
        dated = receipt.changed(snapshot_time=datetime.combine(day, time.min))
    accepted = judge.overrule(dated, decision)
    _record(installation, receipt, accepted.changed(repeat_of=None, judged_under=""), decision)


def withdraw(installation: Installation, judge: Judge, name: str, decision: Decision) -> None:
    ledger = installation.lake.ledger
    receipt = find_file(installation, name, decision.action)
    if receipt.feed:
        _withdraw_from_feed(installation.feed_lake(receipt.feed), receipt, decision)
        return
    if receipt.id not in ledger.receipts:
        # Reading it first notes its checksum, so that a repeat of it stays out too.
        receipt = ledger.add(judge.judge(receipt))
    if decision.action == "delete":
        for repeat in [each for each in ledger.receipts.values() if each.repeat_of == receipt.id]:
            _record(installation, repeat, repeat, decision)
    withdrawn = receipt.changed(verdict="withdrawn", reason=decision.reason)
    _record(installation, receipt, withdrawn, decision)


def _withdraw_from_feed(lake: Lake, receipt: Receipt, decision: Decision) -> None:
    if decision.action != "delete":
        raise UsageError(
            f"{receipt.name} belongs to a feed, whose rows cannot be taken back. Send a "
            "corrected file, or add --delete to remove this one's bytes."
        )
    stored = lake.ledger.add(receipt)
    if entry := lake.locate(stored):
        lake.store.delete(lake.error_file_of(stored))
        lake.store.delete(entry.path, entry.version)
    deleted = stored.changed(
        verdict="withdrawn",
        reason=decision.reason,
        path="",
        decisions=(*stored.decisions, decision),
    )
    lake.ledger.close(lake.ledger.replace(stored, deleted))


def _record(installation: Installation, old: Receipt, new: Receipt, decision: Decision) -> None:
    installation.lake.ledger.replace(old, new.changed(decisions=(*new.decisions, decision)))
