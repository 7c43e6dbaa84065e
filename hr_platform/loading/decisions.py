"""An operator's corrections. Each is written on the receipt; intake then carries it out."""

import getpass
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Literal

from hr_platform.errors import PlatformError, UsageError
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
    if receipt.id not in ledger.receipts:
        # Reading it first notes its checksum, so that a repeat of it stays out too.
        receipt = ledger.add(judge.judge(receipt))
    if decision.action == "delete":
        for repeat in [each for each in ledger.receipts.values() if each.repeat_of == receipt.id]:
            _record(installation, repeat, repeat, decision)
    withdrawn = receipt.changed(verdict="withdrawn", reason=decision.reason)
    _record(installation, receipt, withdrawn, decision)


def _record(installation: Installation, old: Receipt, new: Receipt, decision: Decision) -> None:
    installation.lake.ledger.replace(old, new.changed(decisions=(*new.decisions, decision)))
