"""Reads an archived export again: as it was read at first, or under today's rules."""

import polars as pl

from hr_platform.adp.export import Export, read_export
from hr_platform.adp.headers import ReadOptions, header_key
from hr_platform.config import Config
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.snapshots import stage_rows
from hr_platform.installation import Installation
from hr_platform.lake.receipts import Contents, Receipt, decide
from hr_platform.readers.faults import describe_faults
from hr_platform.readers.limits import UnreadableFile


def read_again(
    installation: Installation, plan: Plan, receipt: Receipt, *, todays_rules: bool
) -> Receipt:
    """Parse a good file, stage its rows, and return its receipt with what was found."""
    old, day = receipt.contents, receipt.snapshot_date
    assert old and day
    content = installation.lake.exports.read_original(receipt)

    def read(options: ReadOptions) -> Export:
        return read_export(installation.schema, content, options, day)

    options = old.options
    if todays_rules:
        options = _updated(old, installation.config).model_copy(
            update={"capacity": plan.warehouse.capacity}
        )
    export = read(options)
    earlier = export if options == old.options else read(old.options)
    if options.date_order != old.options.date_order:
        # A bad cell is loaded blank, which must not happen to dates that were readable.
        misfits = export.faults.filter(
            ~pl.col("line").is_in(earlier.faults["line"].implode()),
            pl.col("column").is_in(old.columns),
        )
        if misfits.height:
            raise UnreadableFile(f"it does not fit date_order: {describe_faults(misfits)}")
    if earlier is not export and (changes := _changes(installation, earlier, export)):
        receipt = receipt.decided(decide("reread", f"today's rules change {changes}"))
    stage_rows(installation, receipt, export)
    kept = {"parts": old.parts, "expected_parts": old.expected_parts}
    contents = Contents.of(export, options, old.changes).model_copy(
        update={**kept, "accepted_faults": describe_faults(export.faults)}
    )
    return receipt.changed(contents=contents)


def _changes(installation: Installation, old: Export, new: Export) -> str:
    """How two readings of a file differ, in counts. Empty if they give the same rows."""
    if not old.rows["PositionID"].equals(new.rows["PositionID"]):
        return f"its positions, of which there are now {new.rows.height:,}"
    counts = {
        installation.schema.headers.get(each.name, each.name): each.ne_missing(other).sum()
        for each, other in zip(old.rows, new.rows, strict=True)
    }
    changed = ", ".join(f"{header} in {count:,}" for header, count in counts.items() if count)
    return changed and f"{changed} of {new.rows.height:,} rows"


def has_other_rules(receipt: Receipt, config: Config) -> bool:
    """Whether today's rules would read a file in another way than it was read."""
    return bool(receipt.contents and _updated(receipt.contents, config) != receipt.contents.options)


def _updated(old: Contents, config: Config) -> ReadOptions:
    """Today's rules for a file. Where they are silent or name a header it lacks, its own stay."""
    unused = set(map(header_key, old.ignored_columns))
    own = {header_key(header): (header, alias) for header, alias in old.options.aliases.items()}
    todays = {
        header_key(header): (header, alias)
        for header, alias in config.columns.items()
        if header_key(alias) in unused or header_key(header) not in own
    }
    given = ReadOptions.of(config).model_dump(exclude_defaults=True, exclude={"aliases"})
    return old.options.model_copy(update={**given, "aliases": dict((own | todays).values())})
