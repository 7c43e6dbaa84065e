"""Reads an archived export again: as it was read at first, or under today's rules."""

from dataclasses import replace

import polars as pl

from hr_platform.adp.attribute_headers import found_in
from hr_platform.adp.export import Export, read_export
from hr_platform.adp.headers import CATEGORY_WORDS, Header, HeaderMatcher, ReadOptions
from hr_platform.config import Config
from hr_platform.ingest.exports.neighbours import usual_decimal_marks
from hr_platform.ingest.exports.snapshots import stage_rows
from hr_platform.ingest.plan import Plan
from hr_platform.installation import Installation
from hr_platform.lake.receipts import EXPORTS, Contents, Receipt, decide
from hr_platform.readers.faults import describe_faults
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.attributes import Attribute, attributes_of
from hr_platform.schema.tables import build_schema, header_key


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
        marks = usual_decimal_marks(plan.lake[EXPORTS].receipts, receipt)
        options = _updated(old, installation.config).model_copy(
            update={"capacity": plan.warehouse.capacity, "usual_decimal_marks": marks}
        )
    export = read(options)
    contents = Contents.of(export, options, old.changes)
    earlier = export if contents.options == old.options else read(old.options)
    if options.date_order != old.options.date_order:
        # A bad cell is loaded blank, which must not happen to dates that were readable.
        new_faults = export.faults.filter(
            ~pl.col("line").is_in(earlier.faults["line"].implode()),
            pl.col("column").is_in(old.columns),
        )
        if new_faults.height:
            raise UnreadableFile(f"it does not fit date_order: {describe_faults(new_faults)}")
    if earlier is not export and (changes := _changes(installation, earlier, export)):
        receipt = receipt.decided(decide("reread", f"today's rules change {changes}"))
    stage_rows(installation, receipt, export)
    kept = {"parts": old.parts, "expected_parts": old.expected_parts}
    contents = contents.model_copy(
        update={**kept, "accepted_faults": describe_faults(export.faults)}
    )
    return receipt.changed(contents=contents)


def _changes(installation: Installation, old: Export, new: Export) -> str:
    """How two readings of a file differ, in counts. Empty if they give the same rows."""
    if not old.rows["PositionID"].equals(new.rows["PositionID"]):
        return f"its positions, of which there are now {new.rows.height:,}"
    headers = installation.schema.headers
    counts = {
        headers.get(e.name, e.name): e.ne_missing(old.rows.get_column(e.name, default=None)).sum()
        for e in new.rows
    }
    changed = ", ".join(f"{header} in {count:,}" for header, count in counts.items() if count)
    return changed and f"{changed} of {new.rows.height:,} rows"


def has_other_rules(receipt: Receipt, config: Config) -> bool:
    """Whether today's rules would read a file in another way than it was read."""
    if not (old := receipt.contents):
        return False
    new, own = _updated(old, config), old.options
    header = _header_of(old)
    found = {(each.name, each.headers) for each in found_in(header, new.attributes)}
    lacks_codes = "Worker Category Code" not in old.columns and Header(header).find(CATEGORY_WORDS)
    # These are compared only where the receipt suggests that they could change a row.
    others = {"attributes", *([] if lacks_codes else ["codes_categories"])}
    others.update([] if old.accepted_faults else ["drops_slid_rows"])
    return found != {(each.name, each.headers) for each in own.attributes} or (
        new.model_dump(exclude=others) != own.model_dump(exclude=others)
    )


def _updated(old: Contents, config: Config) -> ReadOptions:
    """Today's rules for a file. It keeps its own where hr.toml sets none, or finds no column."""
    given = ReadOptions.of(config).model_dump(
        exclude_defaults=True, exclude={"aliases", "attributes"}
    )
    aliases, attributes = _aliases(old, config), _attributes(old.options, config)
    return old.options.model_copy(update={**given, "aliases": aliases, "attributes": attributes})


def _aliases(old: Contents, config: Config) -> dict[str, str]:
    """Today's aliases, and the file's own for each column that today's headers would not find."""
    if old.options.aliases.items() <= config.columns.items():
        return config.columns
    schema = build_schema(config)
    found = HeaderMatcher(schema, config.columns, codes_categories=True).mappings(_header_of(old))
    filled = {header_key(schema.headers[name]) for name in found}
    own = [each for each in old.options.aliases.items() if header_key(each[0]) not in filled]
    by_key = {header_key(each[0]): each for each in (*config.columns.items(), *own)}
    return dict(by_key.values())


def _header_of(old: Contents) -> list[str]:
    """A file's headers, as far as its receipt tells them."""
    aliases = {header_key(header): alias for header, alias in old.options.aliases.items()}
    return [
        *(aliases.get(header_key(each), each) for each in old.columns),
        *old.ignored_columns,
        *(header for each in old.options.attributes for header in each.headers),
    ]


def _attributes(old: ReadOptions, config: Config) -> tuple[Attribute, ...]:
    """Today's attributes, which fall back on a file's own headers, and those that it alone has."""
    own = {each.name: each for each in old.attributes}
    for each in attributes_of(config):
        earlier = own[each.name].headers if each.name in own else ()
        own[each.name] = replace(each, headers=(*each.headers, *earlier))
    return tuple(own.values())
