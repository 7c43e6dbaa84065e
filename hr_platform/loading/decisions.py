"""An operator's corrections. Each is written on the receipt; intake then carries it out."""

import getpass
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Literal

from hr_platform.errors import PlatformError, UsageError
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Decision, Receipt
from hr_platform.lake.store import LakeError
from hr_platform.loading.installation import Installation
from hr_platform.loading.judge import Judge
from hr_platform.loading.lookup import find_file
from hr_platform.loading.snapshots import Snapshot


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
    if receipt.verdict == "held" and receipt.rows is None and dated is not receipt:
        # It was held unread, for its date, so nobody has yet seen what else may be wrong with it.
        dated = dated.changed(decisions=(*dated.decisions, decision))
        installation.lake.ledger.replace(receipt, judge.judge(dated).changed(announced=""))
        return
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
        with suppress(LakeError):
            receipt = judge.judge(receipt)
        receipt = ledger.add(receipt)
    if decision.action == "delete":
        for repeat in [each for each in ledger.receipts.values() if each.repeat_of == receipt.id]:
            _record(installation, repeat, repeat, decision)
    by_script = receipt.loaded_by_script or _script_loaded(installation, judge, receipt)
    withdrawn = receipt.changed(
        verdict="withdrawn", reason=decision.reason, loaded_by_script=by_script
    )
    _record(installation, receipt, withdrawn, decision)


def _script_loaded(installation: Installation, judge: Judge, receipt: Receipt) -> bool:
    """It kept no log, but it loaded a date's last file, and the positions must be that file's."""
    day = receipt.snapshot_date
    if not receipt.inherited or receipt.rows is None or day is None or day in judge.in_force:
        return False
    rivals = [*judge.inherited, *installation.lake.ledger.receipts.values()]
    if any(
        each.inherited and each.snapshot_date == day and each.rank > receipt.rank for each in rivals
    ):
        return False
    stored = installation.warehouse.read_positions(day)[0]["PositionID"].str.strip_chars()
    listed = Snapshot(installation.lake, day, receipt).scan().select("PositionID").collect()
    return set(stored.drop_nulls()) - {""} == set(listed["PositionID"])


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
