"""The tables that the old script left: how they are read, and the damage that they may have.

Nothing here repairs them. `ingest/exports/legacy_archive.py` does the same for the script's files.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from hr_platform.errors import WarehouseError, first_few
from hr_platform.schema.members import Members, is_undefined
from hr_platform.schema.tables import UNDEFINED_KEY, Column, Dimension, Schema
from hr_platform.warehouse.database import Database, one_of
from hr_platform.warehouse.stored import StoredTable

# A date dips when it lacks this share of the rows that both its neighbours have, and this many.
DIP_SHARE = 0.2
DIP_ROWS = 5
MAX_LISTED = 10
RELOAD = (
    "If the whole export is in the lake, run `hr-platform backfill --from DATE --to DATE`; "
    "otherwise export that date again and load it."
)


class DateKeys:
    """Which keys of DimDate belong to which date.

    Overlapping runs of the script gave some dates two keys, some keys two dates, and wrote some
    rows twice. Every reader and writer must see that the same way, as `stg_date_keys` does too.
    """

    def __init__(self, rows: Iterable[tuple[int, date]], rewritten: Collection[date] = ()) -> None:
        """`rewritten` are the dates that no longer count the facts under a shared key."""
        self._rewritten = rewritten
        self.rows_of: Counter[int] = Counter()
        self.dates_of: dict[int, set[date]] = defaultdict(set)
        self.keys_of: dict[date, set[int]] = defaultdict(set)
        for key, day in rows:
            self.rows_of[key] += 1
            self.dates_of[key].add(day)
            self.keys_of[day].add(key)

    def own(self, day: date) -> list[int]:
        """The keys that no other date has. Only their facts may be deleted."""
        return sorted(key for key in self.keys_of.get(day, ()) if len(self.dates_of[key]) == 1)

    def to_write(self, day: date) -> int | None:
        """The key for new facts: one that joins to a single row. None if the date has none."""
        return next((key for key in self.own(day) if self.rows_of[key] == 1), None)

    def shared(self, day: date) -> list[int]:
        """The keys that earlier dates have too. Their facts count as this, the latest, date's."""
        keys = self.keys_of.get(day, set()).difference(self.own(day))
        return sorted(key for key in keys if max(self.dates_of[key]) == day)

    def to_read(self, day: date) -> list[int]:
        """The keys under which the date's facts are found."""
        return self.own(day) if day in self._rewritten else self.shared(day) or self.own(day)


@dataclass(frozen=True)
class Damage:
    """One kind of damage, where it was found, and what mends it. None of it blocks a load."""

    kind: str
    found: str
    fix: str


def by_position(dimension: Dimension, stored: StoredTable) -> StoredTable:
    """Name a dimension's columns by position, as the script did, since each site named its own.

    They are the key, the code and the description, which is fourth in DimLocation.
    """
    wanted = dimension.table.column_names
    found = list(stored.columns.values())
    if len(found) < len(wanted):
        raise WarehouseError(
            f"{stored.name} has no column {len(found) + 1}, which is read as "
            f"{wanted[len(found)]}. Add it, or set HR_SCHEMA to another schema."
        )
    names = [name.lower() for name in wanted]
    names += [f"column {number + 1}" for number in range(len(wanted), len(found))]
    if dimension.has_name and not (found[2].kind == "text" and "name" in found[2].name.lower()):
        names[2] = "column 3"
    return replace(stored, columns=dict(zip(names, found, strict=True)))


def read_positions(
    database: Database, facts: StoredTable, on_day: str, columns: Sequence[Column]
) -> pl.DataFrame:
    """Read `columns` of the facts that meet `on_day`, with one tidy row for each position.

    The script may have doubled the rows or left text NULL, and a char(n) column pads its text.
    """
    rows = database.query(
        f"SELECT {facts.listed([column.name for column in columns])} FROM {facts} WHERE {on_day}",
        {column.name: column.kind for column in columns},
    )
    tidy = rows.with_columns(pl.col(pl.String).fill_null("").str.strip_chars())
    return (
        tidy.filter(pl.col("PositionID") != "")
        .sort(pl.all())
        .unique("PositionID", keep="last", maintain_order=True)
    )


def filled_columns(
    database: Database, schema: Schema, facts: StoredTable, on_day: str, members: Members
) -> list[str]:
    """The snapshot's columns that have a value in any fact that meets `on_day`.

    The script kept no record of a file's headers, so this is all that tells which it had.
    """
    filled = {column.name: _is_filled(facts, column) for column in schema.position_columns}
    undefined = members.rows.filter(is_undefined(members.integer_coded))
    for each in schema.dimensions:
        keys = {UNDEFINED_KEY, *undefined.filter(Dimension=each.subject)["Key"]}
        filled[each.code.name] = f"NOT {one_of(facts[each.key.name], keys)}"
    counts = ", ".join(
        f"MAX(CASE WHEN {condition} THEN 1 ELSE 0 END) AS filled_{number}"
        for number, condition in enumerate(filled.values())
    )
    found = database.query(
        f"SELECT {counts} FROM {facts} WHERE {on_day}", dict.fromkeys(filled, "integer")
    )
    return [name for name in filled if found[name].item()]


def damage_in_dates(
    keys: DateKeys, counts: Mapping[date, tuple[int, int]], logged: Mapping[date, int]
) -> Iterator[Damage]:
    """Find the dates that are emptied, doubled, shared, changed or partial.

    `counts` has each date's rows and positions. `logged` has the rows of our last load of a
    date, which is 0 where we took it out.
    """
    days = sorted(day for day in keys.keys_of if logged.get(day) != 0)
    emptied = [day for day in days if keys.own(day) and day not in counts]
    yield from _damage("Dates without facts", emptied, RELOAD)
    doubled = [day for day, (rows, positions) in counts.items() if rows > positions]
    yield from _damage("Dates with doubled rows", doubled, RELOAD)
    shared = [
        f"key {key} ({' and '.join(map(str, sorted(sharing)))})"
        for key, sharing in sorted(keys.dates_of.items())
        if len(sharing) > 1 and not all(day in logged or keys.own(day) for day in sharing)
    ]
    yield from _damage("One key for two dates", shared, f"Load each of the dates again. {RELOAD}")
    changed = [day for day, (rows, _) in counts.items() if logged.get(day, rows) != rows]
    yield from _damage(
        "Dates changed since we loaded them", changed, f"Switch the old script off. {RELOAD}"
    )
    dips = _dips({day: positions for day, (_, positions) in counts.items()})
    yield from _damage(
        "Dates with far fewer rows than their neighbours",
        dips,
        "The export may have been partial. If so, export that date again and load it.",
    )


def damage_in_members(members: Members) -> Iterator[Damage]:
    """Find the keys that a dimension holds twice."""
    keys = members.rows.select("Dimension", "Key")
    repeated = keys.filter(keys.is_duplicated()).unique().sort(pl.all())
    yield from _damage(
        "Repeated dimension keys",
        [f"Dim{subject} key {key}" for subject, key in repeated.iter_rows()],
        "Leave one row for each key: a report that joins on it counts its facts twice.",
    )


def _is_filled(facts: StoredTable, column: Column) -> str:
    stored = facts[column.name]
    if column.kind == "boolean":
        return f"CAST({stored} AS INTEGER) = 1"
    return f"NULLIF({stored}, '') IS NOT NULL" if column.kind == "text" else f"{stored} IS NOT NULL"


def _dips(positions: dict[date, int]) -> list[str]:
    counts = pl.DataFrame(list(positions.items()), {"day": pl.Date, "rows": pl.Int64}, orient="row")
    rows = pl.col("rows")
    # A first date has nothing to dip from: a company may simply have grown.
    usual = pl.when(rows.shift(1).is_not_null()).then(
        pl.min_horizontal(rows.shift(1), rows.shift(-1))
    )
    dips = counts.with_columns(usual=usual).filter(
        pl.col("usual") - rows >= DIP_ROWS, rows < pl.col("usual") * (1 - DIP_SHARE)
    )
    return [f"{day} ({found:,} beside {beside:,})" for day, found, beside in dips.iter_rows()]


def _damage(kind: str, found: Sequence[object], fix: str) -> Iterator[Damage]:
    if found:
        yield Damage(kind, first_few(found, MAX_LISTED), fix)
