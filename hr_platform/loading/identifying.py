"""Gathers what is known of the people to erase, and refuses those who are still employed."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime

import polars as pl

from hr_platform.erasure.people import Erased
from hr_platform.erasure.rows import (
    EVIDENCE,
    HAS_DATED_EXIT,
    START,
    belongs_to,
    has_left_by_status,
    marks_in,
)
from hr_platform.errors import PlatformError
from hr_platform.exports.limits import UnreadableExport
from hr_platform.loading.installation import Installation
from hr_platform.loading.scrubbing import StoredFile, open_export
from hr_platform.loading.status import time_in_name
from hr_platform.progress import tracked
from hr_platform.warehouse.erasure import rows_of

_DAY = pl.col("day")


def identify(
    installation: Installation, ids: Sequence[str], by: str, exports: list[StoredFile]
) -> list[Erased]:
    in_files: list[pl.DataFrame] = []
    impersonal: dict[str, set[str]] = {each: set() for each in ids}
    for file in tracked(exports, "Looking for them"):
        with suppress(UnreadableExport):
            export = open_export(installation, file, file.read())
            day = pl.lit(_day_of(installation, file), pl.Date)
            theirs = export.rows.filter(belongs_to(ids, ()))
            in_files.append(
                theirs.select(*EVIDENCE, "WholeName", day=day, file=pl.lit(file.entry.path))
            )
            if file.receipt and file.receipt.verdict == "accepted":
                for each in ids:
                    impersonal[each] |= export.impersonal_cells(belongs_to([each], ()))
    return [_identify(installation, each, by, in_files, impersonal[each]) for each in impersonal]


def _day_of(installation: Installation, file: StoredFile) -> date | None:
    """None for a file that says nothing of who is employed."""
    if file.receipt:
        return None if file.receipt.verdict == "withdrawn" else file.receipt.snapshot_date
    time = time_in_name(installation, file.entry.name)
    return time and time.date()


def _identify(
    installation: Installation,
    associate_id: str,
    by: str,
    in_files: list[pl.DataFrame],
    impersonal: set[str],
) -> Erased:
    warehouse, is_theirs = installation.warehouse, belongs_to([associate_id], ())
    stored = rows_of(warehouse, associate_id)
    undated = stored.with_columns(day=pl.lit(None, pl.Date), file=pl.lit(""))
    rows = pl.concat([undated, *in_files], how="diagonal").filter(is_theirs)

    newest = max(warehouse.snapshot_dates(), default=None)
    last_start = stored.select(START.max()).item() or date.min
    # A file that is not loaded counts only for what the warehouse cannot know yet.
    is_news = pl.lit(stored.is_empty()) | (last_start < START)
    latest = rows.filter(is_news, (newest or date.min) <= _DAY).filter(_DAY.max() == _DAY)
    if newest:
        loaded = warehouse.read_positions(newest)[0].fill_null("").filter(is_theirs)
        loaded = loaded.with_columns(day=newest, file=pl.lit(f"the snapshot of {newest}"))
        latest = pl.concat([latest, loaded], how="diagonal_relaxed")
    if (employed := _not_ended(latest)).height:
        raise PlatformError(
            f"{associate_id} is still employed, or about to start, according to "
            f"{employed['file'][0]}, so nothing was erased. Load an export that shows their "
            "termination, or withdraw a wrong one."
        )

    found = Erased(
        associate_id=associate_id,
        positions=frozenset(rows["PositionID"]) - {""},
        marks=marks_in(rows),
        impersonal=frozenset(impersonal),
        starts=frozenset(rows.select(START).to_series().drop_nulls()),
        until=_last_day(rows, newest or date.today()),
        by=by,
        at=datetime.now(UTC),
    )
    earlier = [each for each in installation.erasures.all() if each.associate_id == associate_id]
    return found.following(earlier[0]) if earlier else found


def _last_day(rows: pl.DataFrame, newest: date) -> date:
    """Their termination as last stated, or else the last day on which a file had them employed."""
    dated = rows.filter(_DAY.max() == _DAY) if rows["day"].count() else rows
    if dated.height and dated.select(HAS_DATED_EXIT.all()).item():
        return min(max(dated["TerminationDate"]), newest)
    seen = _not_ended(rows)["day"].drop_nulls()
    return min(max(seen, default=min(rows["day"].drop_nulls(), default=newest)), newest)


def _not_ended(rows: pl.DataFrame) -> pl.DataFrame:
    """Positions that are held on their `day`, or will be."""
    termination = pl.col("TerminationDate")
    has_ended = (
        pl.when(HAS_DATED_EXIT)
        .then((termination <= _DAY) | (termination == START).fill_null(False))
        .otherwise(has_left_by_status(rows))
    )
    return rows.filter(~has_ended)
