"""Opens the receipts of format 1. Each is stored in today's format when it next changes."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from hr_platform.lake.receipts import GOOD, NEXT_STATE, UNSEARCHED, Contents, Receipt, State

_PENDING_STATES = {
    "accepted": State.ACCEPTED,
    "held": State.HOLD_PENDING,
    "duplicate": State.DUPLICATE_PENDING,
    "withdrawn": State.WITHDRAWING,
}


def from_format_1(old: dict[str, Any], is_open: bool) -> dict[str, Any]:
    """A receipt's fields, from a verdict and flags to one state. `is_open` if it had work left."""
    state = _PENDING_STATES[old["verdict"]]
    if any(decision["action"] == "delete" for decision in old["decisions"]):
        state = State.DISCARDED if old["feed"] else State.DELETING
    elif state == State.ACCEPTED and old["announced"] == "accepted":
        state = State.RELOADING

    new = {name: old[name] for name in Receipt.model_fields if name in old}
    new["state"] = state if is_open else NEXT_STATE.get(state, state)
    # A hold that no alert has told of yet is validated again, which sends one.
    new["rules"] = old["judged_under"] if old["announced"] else ""
    if not is_open:
        new |= {"moving_from": None, "waiting_version": None}
    if old["inherited"]:
        new["origin"] = "loaded by script" if old["loaded_by_script"] else "archived by script"
    if old["unsearched"]:
        new["warning"] = UNSEARCHED
    if old["rows"] is not None:
        new["contents"] = {name: old[name] for name in Contents.model_fields if name in old}
        # Month first was also the default, so only day first shows a proof.
        if old["options"]["date_order"] == "day-first":
            new["contents"]["proven_date_order"] = "day-first"
    return new


def recover_batches(
    receipts: Collection[Receipt], committed_at: Mapping[str, datetime]
) -> dict[str, datetime]:
    """Work out the batch of each feed file that has none, since format 1 did not record it.

    Files that were committed together share a time in FeedLog. A held file's reason names the
    faulty file that it came with. A loaded file that FeedLog lacks cannot be placed.
    """
    batches = {}
    for receipt in (each for each in receipts if each.batch is None):
        if receipt.id in committed_at:
            batches[receipt.id] = committed_at[receipt.id].replace(tzinfo=UTC)
        elif receipt.state == State.HELD:
            faulty = [
                each.arrived_at
                for each in receipts
                if each.state not in GOOD
                and receipt.reason.startswith(f"it came with {each.name},")
            ]
            own = receipt.arrived_at
            batches[receipt.id] = min(faulty, key=lambda time: abs(time - own), default=own)
    return batches
