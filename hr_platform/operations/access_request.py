"""All that is loaded about one person, as a workbook to give them."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from io import BytesIO

import polars as pl
from xlsxwriter import Workbook

from hr_platform.errors import PlatformError
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.silver import Silver
from hr_platform.marts.queries import PublishedMarts
from hr_platform.privacy.inventory import known_places
from hr_platform.readers.grid import column_key
from hr_platform.readers.ids import has_id
from hr_platform.schema.employment import START

_ASSOCIATE, _POSITION = pl.col("AssociateID"), pl.col("PositionID")
_NAME = ["FirstName", "LastName"]
_LONGEST_SHEET_NAME = 31
_NOT_COMPLETE = (
    "This file is not complete: restricted attributes and the rows of feeds are left out. "
    "An administrator's download has them."
)


def records_of(
    installation: Installation, marts: PublishedMarts, person_id: str, *, restricted: bool
) -> dict[str, pl.DataFrame]:
    """Their rows of every snapshot, by the title of a sheet. No manager is named.

    Feeds come only with `restricted`, since nothing says which of their columns are sensitive.
    """
    schema = installation.schema
    days = marts.query("SELECT snapshot_date FROM dim_snapshot ORDER BY 1").to_series()
    positions = marts.query(
        "SELECT DISTINCT position_id FROM dim_position_history WHERE person_id = ?", [person_id]
    ).to_series()
    might_be_theirs = has_id(_ASSOCIATE, [person_id]) | _POSITION.is_in(positions.implode())
    found = list(_snapshot_rows(installation, days.to_list(), might_be_theirs))
    rows = _theirs(pl.concat(found, how="diagonal_relaxed"), person_id) if found else pl.DataFrame()
    if rows.is_empty():
        raise PlatformError("No loaded snapshot has this person.")
    ids = set(rows["AssociateID"]) - {""}
    rows = rows.drop("ManagerName", *([] if restricted else schema.restricted_in(rows.columns)))
    feeds = dict(_feed_rows(installation, ids)) if restricted else {}
    unsearched = [e for e in installation.config.feeds if restricted and e.lower() not in feeds]
    about = [
        f"What the HR platform holds on {person_id}, as of {date.today()}.",
        "The sheet Snapshots has their row of each loaded export from ADP, less their manager's "
        "name. Any further sheet has their rows of another table.",
        "Files that are held, withdrawn or superseded, and backups, may have other versions.",
        "" if restricted else _NOT_COMPLETE,
        unsearched
        and f"Not searched, since hr.toml gives them no person_column: {', '.join(unsearched)}.",
    ]
    sheets = {
        "About": pl.DataFrame({"About this file": list(filter(None, about))}),
        "Snapshots": rows.rename(schema.headers, strict=False),
    }
    for number, (name, table) in enumerate(feeds.items(), 1):
        sheets[f"{number} {name}"[:_LONGEST_SHEET_NAME]] = table
    return sheets


def as_sheets(sheets: dict[str, pl.DataFrame]) -> bytes:
    """A workbook in which every cell is text, so that none can run."""
    output = BytesIO()
    with Workbook(output, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            for place, cells in enumerate(rows.cast(pl.String).iter_columns()):
                sheet.write(0, place, cells.name, bold)
                sheet.write_column(1, place, cells.to_list())
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return output.getvalue()


def _snapshot_rows(
    installation: Installation, days: list[date], wanted: pl.Expr
) -> Iterator[pl.DataFrame]:
    """Each date's wanted rows: from silver if possible, which leaves the warehouse free."""
    silver, warehouse = Silver(installation.lake), installation.warehouse
    in_force = winners(installation.lake.exports.ledger.read().values())
    for day in days:
        files = in_force[day].files if day in in_force else ()
        parts = [rows for each in files if (rows := silver.scan_whole(each)) is not None]
        if not files or len(parts) < len(files):
            with warehouse:
                stored = warehouse.read_snapshot(day)
                for is_restricted in (False, True):
                    attributes = warehouse.read_attributes(day, restricted=is_restricted)
                    stored = stored.join(attributes, "PositionID", "left")
            parts = [stored.lazy()]
        for rows in parts:
            yield rows.filter(wanted).select(pl.lit(day).alias("SnapshotDate"), pl.all()).collect()


def _theirs(rows: pl.DataFrame, person_id: str) -> pl.DataFrame:
    """The person's own rows. Others held their positions too, so names and start dates decide."""
    has_their_id = _ASSOCIATE.eq(person_id)
    name = pl.concat_str(_NAME, separator="\n")
    if not rows.select(has_their_id.any()).item():
        unidentified = rows.filter(_ASSOCIATE == "", person_id == "position:" + _POSITION)
        return unidentified.filter(name == name.last())
    is_named = name.is_in(name.filter(has_their_id, pl.col("LastName") != "").implode())
    spell = pl.concat_str(_POSITION, START, separator="\n")
    has_their_start = spell.is_in(spell.filter(has_their_id).implode())
    says_nothing_else = (_ASSOCIATE == "") & START.is_null()
    is_same_holder = has_id(_ASSOCIATE, [person_id]) | has_their_start | says_nothing_else
    return rows.filter(has_their_id | (is_named & is_same_holder))


def _feed_rows(
    installation: Installation, ids: Collection[str]
) -> Iterator[tuple[str, pl.DataFrame]]:
    for name, feeds in known_places(installation).feeds.items():
        if (table := installation.warehouse.find_table(name)) is None:
            continue
        columns = {column_key(each.name): each for each in table.iter_columns()}
        cells = []
        for feed in feeds:
            with suppress(KeyError):
                column = columns[column_key(feed.person_column or "")]
                cells.append(pl.lit(column).cast(pl.String).replace("", None))
        if cells:
            yield name, table.filter(has_id(pl.coalesce(cells), ids))
