"""Held files as the UI shows them: a failed check with a table, and the way to act from there."""

import re
from collections.abc import Sequence

import dagster as dg

from hr_platform.lake.receipts import Receipt

HELD_COUNT = "files held"
MOST_LISTED = 50
WHAT_TO_DO = (
    "Send a corrected file. Or open Jobs, choose release_file to load one anyway or withdraw_file "
    "to put it aside, and give its ID as the name in the Launchpad. For a file whose date is "
    "missing or wrong, give release_file a date too."
)
_COMMAND_LINE_ADVICE = re.compile(r"\. Run `hr-platform [^`]*`")


def none_held(held: Sequence[Receipt]) -> dg.AssetCheckResult:
    """The check's result. It is a table and not Markdown, so that users' text stays text."""
    if not held:
        return dg.AssetCheckResult(passed=True, metadata={HELD_COUNT: 0})
    records = [
        dg.TableRecord(
            {
                "ID": each.id,
                "File": each.name,
                "For": each.feed or str(each.snapshot_date or "no date"),
                "Reason": reason_for_ui(each),
            }
        )
        for each in held[-MOST_LISTED:]
    ]
    schema = dg.TableSchema([dg.TableColumn(name) for name in records[0].data])
    return dg.AssetCheckResult(
        passed=False,
        description=WHAT_TO_DO,
        metadata={HELD_COUNT: len(held), "files": dg.MetadataValue.table(records, schema)},
    )


def reason_for_ui(receipt: Receipt) -> str:
    """Why a file is held, without the advice that is meant for the command line."""
    return _COMMAND_LINE_ADVICE.sub("", receipt.reason)
