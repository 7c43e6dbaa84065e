"""Updates receipts and silver files when hr.toml changes an attribute's type or restriction."""

from contextlib import suppress

from hr_platform.installation import Installation
from hr_platform.lake.receipts import GOOD, Receipt, decide
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError
from hr_platform.progress import tracked
from hr_platform.schema.attributes import as_declared


def follow_attribute_settings(installation: Installation) -> None:
    """Move what has become restricted out of the silver files, and mark their exports as reread.

    The planner then loads those dates again, into the columns that the warehouse has replaced.
    """
    ledger, on = installation.lake.exports.ledger, installation.schema.attributes
    outdated = [e for e in ledger.read().values() if as_declared(e.attributes, on) != e.attributes]
    for receipt in tracked(outdated, "Moving attributes"):
        new = _as_declared_today(installation, receipt)
        if restricted := [each.name for each in new.attributes if each.restricted]:
            Silver(installation.lake).restrict(receipt, restricted)
        # Last, since the receipt alone tells that work is left.
        with suppress(ChangedError):
            ledger.replace(receipt, new)


def _as_declared_today(installation: Installation, receipt: Receipt) -> Receipt:
    assert receipt.contents
    attributes = as_declared(receipt.attributes, installation.schema.attributes)
    options = receipt.contents.options.model_copy(update={"attributes": attributes})
    new = receipt.changed(contents=receipt.contents.model_copy(update={"options": options}))
    if receipt.state not in GOOD:
        return new
    names = ", ".join(each.name for each in attributes if each not in receipt.attributes)
    return new.decided(decide("reread", f"today's rules change the type or restriction of {names}"))
