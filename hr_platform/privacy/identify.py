"""Works out from all that is stored whom an ID stands for, and whether they have left."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from hr_platform.errors import PlatformError
from hr_platform.lake.dates import snapshots_by_date
from hr_platform.lake.receipts import GOOD, HELD_STATES, TAKEN_OUT, checksum_of
from hr_platform.privacy import warehouse_rows
from hr_platform.privacy.digests import digests_of
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.inventory import StoredFile
from hr_platform.privacy.lake_files import open_export, open_silver, read
from hr_platform.privacy.people import (
    IDENTITY_COLUMNS,
    has_another_name,
    has_their_name,
    name_words_in,
    new_salt,
    own_rows,
    spellings_in,
)
from hr_platform.privacy.sweep import Sweep
from hr_platform.progress import tracked
from hr_platform.readers.ids import has_id, id_key, id_keys
from hr_platform.schema.employment import HAS_DATED_EXIT, START, has_ended

_ASSOCIATE, _POSITION = pl.col("AssociateID"), pl.col("PositionID")
_DAY, _SOURCE = pl.col("day"), pl.col("source")
# Where a row was seen: in today's facts, in an accepted file or another schema, in a file that
# awaits intake, or in any other file, such as a held or withdrawn one.
_FACTS, _GOOD, _WAITING, _REJECTED = "facts", "good", "waiting", "rejected"
_DISTINCT = (*IDENTITY_COLUMNS, "WholeName", "WrittenID", "source")


@dataclass(frozen=True)
class Leaver:
    record: Erased
    # None for somebody whom no export lists.
    last_day: date | None


class PeopleIndex:
    """Each distinct row in any schema or file, with the last `day` and `file` that have it."""

    def __init__(self, sweep: Sweep, ids: Sequence[str]) -> None:
        self._sweep = sweep
        self._ids = ids
        days = sweep.installation.warehouse.snapshot_dates()
        self._newest = max(days, default=None)
        # Absence from a date that was released without a part does not show that anyone has left.
        dated = snapshots_by_date(sweep.installation.lake.exports.ledger.read().values())
        whole = (day for day in days if not (day in dated and dated[day].waived))
        self._newest_whole = max(whole, default=date.min)
        # By an ID's key: the IDs, dates and codes on its rows, as good files write them.
        self._impersonal: dict[str, set[str]] = {id_key(each): set() for each in ids}
        self._rows = _index_rows(
            sweep.distinct_people, _FACTS, pl.format("the snapshot of {}", "day")
        )
        for kind, schema in list(sweep.other_schemas()):
            with suppress(PlatformError), sweep.open_schema(kind, schema) as other:
                rows = warehouse_rows.distinct_people(other)
                self._add(_index_rows(rows, _GOOD, pl.lit(f"the schema {schema}")))
        files = [each for each in sweep.inventory.files() if not each.is_error_file]
        for file in tracked(files, "Looking for them"):
            # The sweep names each file that cannot be read.
            with suppress(Exception):
                self._add_file(file)

    def identify(self, given: str, by: str, erased: Sequence[Erased]) -> Leaver:
        """Make one person's record. Refuses anyone who is still employed, or about to start."""
        earlier = next((each for each in erased if id_key(given) in map(id_key, each.ids)), None)
        now, salt = datetime.now(UTC), next((each.salt for each in erased), "")
        as_of = self._rows.filter(_SOURCE.is_in([_FACTS, _GOOD])).select(_DAY.max()).item()
        first = self._first_rows(given, earlier)
        spelled = (one for each in first["AssociateID", "PositionID"] for one in each)
        person = earlier or Erased(
            associate_id=next((one for one in spelled if id_key(one) == id_key(given)), given),
            by=by,
            at=now,
            as_of=now.date(),
            revised=now,
            due=now,
            salt=salt or new_salt(self._sweep.installation.lake),
        )
        person, own = self._with_all_rows(person, first)
        self._check_they_left(person, own)
        as_of = as_of or date.today()
        last_day = _last_day(own, as_of)
        record = person.changed(
            by=by,
            at=now,
            due=now,
            as_of=as_of,
            back=None,
            last_day=digests_of([last_day], person.salt),
            impersonal=person.impersonal | digests_of(self._impersonal[id_key(given)], person.salt),
        )
        return Leaver(record, last_day if own.height else None)

    def _add(self, rows: pl.DataFrame) -> None:
        both = pl.concat([self._rows, rows]).sort("day")
        self._rows = both.unique(_DISTINCT, keep="last")

    def _add_file(self, file: StoredFile) -> None:
        installation, name = self._sweep.installation, pl.lit(file.entry.path)
        if file.area.feed:
            return
        data = read(file)
        if file.is_silver:
            # Its date may have been withdrawn, so it does not say who is employed.
            rows = open_silver(installation, data).with_columns(day=pl.lit(None, pl.Date))
            self._add(_index_rows(rows, _GOOD, name))
            return
        file = self._sweep.inventory.matched_by_checksum(file, checksum := checksum_of(data))
        export, receipt = open_export(installation, file, data), file.described_by
        state = receipt.state if receipt and checksum in receipt.checksums else None
        source = _GOOD if state in GOOD else _REJECTED
        if file.is_new and state not in GOOD | HELD_STATES | TAKEN_OUT:
            source = _WAITING
        day = None if state in TAKEN_OUT else file.day(installation.config)
        self._add(_index_rows(export.rows.with_columns(day=pl.lit(day, pl.Date)), source, name))
        for each in self._ids if source == _GOOD else ():
            is_theirs = has_id(_ASSOCIATE, [each]) | has_id(_POSITION, [each])
            self._impersonal[id_key(each)] |= export.impersonal_cells(is_theirs)

    def _first_rows(self, given: str, earlier: Erased | None) -> pl.DataFrame:
        """The rows with this Associate ID, or else this position's last row that has none."""
        rows = self._rows.filter(has_id(_ASSOCIATE, [given]))
        if rows.is_empty() and not earlier:
            rows = self._rows.filter(has_id(_POSITION, [given]), _ASSOCIATE == "")
            rows = rows.sort(_SOURCE.is_in([_FACTS, _GOOD]), "day").tail(1)
            if (
                rows.is_empty()
                and self._rows.select(has_id(pl.col("WrittenID"), [given]).any()).item()
            ):
                raise PlatformError(
                    f"The Associate ID {given} stands for several people, or for nobody, so "
                    "nothing was erased. Instead, give a Position ID."
                )
        sure = rows.filter(_SOURCE.is_in([_FACTS, _GOOD]))
        return sure if sure.height else rows

    def _with_all_rows(self, person: Erased, own: pl.DataFrame) -> tuple[Erased, pl.DataFrame]:
        """Find all their rows, and add what those show to their record.

        A position leads to corrected IDs, and those to more positions, until nothing is new.
        """
        person = _extended(person, own, self._rows)
        while True:
            own = own_rows(self._rows, person)
            # In a file that was not accepted, their ID may be on somebody else's row.
            is_mixed_up = [
                row["source"] in (_WAITING, _REJECTED)
                and bool(person.name_words)
                and has_another_name(row, person)
                for row in own.iter_rows(named=True)
            ]
            own = own.filter(~pl.Series(is_mixed_up, dtype=pl.Boolean))
            known = _extended(person, own, self._rows)
            others = own.filter(~has_id(_ASSOCIATE, known.ids), _ASSOCIATE != "")["AssociateID"]
            theirs = {each for each in others.unique() if self._is_only_theirs(each, known)}
            known = known.model_copy(update={"other_ids": known.other_ids | theirs})
            if known == person:
                return person, own
            person = known

    def _is_only_theirs(self, associate_id: str, person: Erased) -> bool:
        """Whether an ID on one of their rows is nobody else's, as a mistyped one can be."""
        rows = self._rows.filter(has_id(_ASSOCIATE, [associate_id]))
        rest = rows.join(own_rows(rows, person), _DISTINCT, "anti", nulls_equal=True)
        return all(has_their_name(row, person.marks) for row in rest.iter_rows(named=True))

    def _check_they_left(self, person: Erased, own: pl.DataFrame) -> None:
        newest, stored = self._newest or date.min, own.filter(source=_FACTS)
        last_start = stored.select(START.max()).item() or date.min
        # A file that is not loaded counts only for what the warehouse cannot know yet.
        is_next = _SOURCE.is_in([_GOOD, _WAITING]) & (newest < _DAY)
        is_later = pl.lit(stored.is_empty()) | (last_start < START).fill_null(False) | is_next
        in_files = own.filter(_SOURCE != _FACTS, is_later, newest <= _DAY).filter(
            _DAY.max() == _DAY
        )
        latest = stored.filter(self._newest_whole <= _DAY, _DAY.max().over(_POSITION) == _DAY)
        if (employed := _not_ended(pl.concat([latest, in_files]))).height:
            raise PlatformError(
                f"{person.associate_id} is still employed, or about to start, according to "
                f"{employed['file'][0]}, so nothing was erased. Load an export that shows their "
                "termination, or withdraw a wrong one."
            )


def _index_rows(rows: pl.DataFrame, source: str, file: pl.Expr) -> pl.DataFrame:
    """Rows from any source in the index's columns."""
    written = {name: name if name in rows else pl.lit("") for name in ("WholeName", "WrittenID")}
    return rows.with_columns(**written).select(
        *_DISTINCT[:-1], "day", source=pl.lit(source), file=file
    )


def _extended(person: Erased, own: pl.DataFrame, everyone: pl.DataFrame) -> Erased:
    """The record with the positions, names and starts of their `own` rows added."""
    words = {word for row in own.iter_rows(named=True) for word in name_words_in(row)}
    found = {
        "positions": frozenset(own["PositionID"]) - {""},
        "marks": digests_of(spellings_in(own), person.salt),
        "name_words": digests_of(words, person.salt),
        "starts": digests_of(own.select(START).to_series().drop_nulls(), person.salt),
        "predecessors_starts": digests_of(_predecessors_starts(own, everyone), person.salt),
    }
    return person.model_copy(update=found).merged_with(person)


def _predecessors_starts(own: pl.DataFrame, everyone: pl.DataFrame) -> pl.Series:
    """The starts of those who held one of their positions, and were gone when they were hired.

    Only a holder with an Associate ID counts, since one without may be the same person.
    """
    position, hired = id_keys(_POSITION), pl.min_horizontal("HireDate", "RehireDate")
    last_day = pl.coalesce(pl.col("TerminationDate").filter(HAS_DATED_EXIT).max(), _DAY.max())
    holders = (
        everyone.filter(
            has_id(_POSITION, own["PositionID"]),
            ~has_id(_ASSOCIATE, own["AssociateID"]),
            _ASSOCIATE != "",
        )
        .group_by(position, start=START)
        .agg(last_day=last_day)
        .join(own.group_by(position).agg(hired=hired.min()), "PositionID")
    )
    is_before = (pl.col("start") < pl.col("hired")) & (pl.col("last_day") <= pl.col("hired"))
    return holders.filter(is_before)["start"]


def _last_day(rows: pl.DataFrame, newest: date) -> date:
    """Their termination as last stated, or else the last day on which a file had them employed."""
    sure = rows.filter(_SOURCE.is_in([_FACTS, _GOOD]))
    rows = sure if sure.height else rows
    dated = rows.filter(_DAY.max() == _DAY) if rows["day"].count() else rows
    if dated.height and dated.select(HAS_DATED_EXIT.all()).item():
        return min(max(dated["TerminationDate"]), newest)
    seen = _not_ended(rows)["day"].drop_nulls()
    return min(max(seen, default=min(rows["day"].drop_nulls(), default=newest)), newest)


def _not_ended(rows: pl.DataFrame) -> pl.DataFrame:
    """The positions that are held on their row's `day`, or will be."""
    return rows.filter(~has_ended(rows, _DAY))
