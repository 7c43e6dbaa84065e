"""Compares a file with the snapshots beside it: it may add to history, but not rewrite it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.adp.export import Export
from hr_platform.adp.pairs import IS_IN_BASELINE, IS_LISTED, Pair, Roster, baseline
from hr_platform.adp.rewrites import against_earlier, against_later, implausible_news
from hr_platform.config import Holds
from hr_platform.schema.tables import Schema

_MOST_NAMED = 5


@dataclass(frozen=True)
class Comparison:
    """The reasons to hold a file, if any, and how it differs from the snapshot before it."""

    reasons: tuple[str, ...]
    lost_columns: tuple[str, ...]
    # People. One who left is still listed; one who vanished is not.
    joined: int
    left: int
    vanished: int
    # Each way in which it changes the past, with the number of people.
    rewrites: dict[str, int]


class Comparer:
    """Compares one export with other snapshots."""

    def __init__(self, schema: Schema, export: Export, day: date, holds: Holds) -> None:
        self.file = Roster(day, export.rows.lazy(), export.columns)
        self._schema = schema
        self._export = export
        self._holds = holds
        self._listed = {each.name: each for each in schema.attributes if each.is_listed}
        # The header of each column that may not be emptied.
        self._headers = schema.headers | {name: e.headers[0] for name, e in self._listed.items()}

    def with_earlier(self, earlier: Roster | None, older: Iterable[Roster] = ()) -> Comparison:
        """Compare with the snapshot before, if any. `older` are earlier files of its size."""
        holds, export = self._holds, self._export
        pair = self._pair(self.file, earlier or Roster(self.file.day, self.file.rows.clear(), ()))
        was, now_is = baseline("employed"), pl.col("employed")
        has_new_holder = (pl.col("associate") != baseline("associate")) & (
            pl.col("start") > baseline("start")
        )
        has_changed = (was.fill_null(False) != now_is.fill_null(False)) | has_new_holder
        stays_listed = IS_LISTED & ~has_new_holder.fill_null(False)
        # Only the columns needed are copied, since nearly every row of a large file can be new.
        changes = pair.rows.lazy().filter(has_changed)
        departures = changes.filter(was).select("person_b", stays_listed=stays_listed).collect()
        arrivals = changes.filter(now_is).select("person").collect()
        gone, new = pair.rows.select(
            gone=(was & ~IS_LISTED).sum(), new=(now_is & ~IS_IN_BASELINE).sum()
        ).row(0)
        employed_before = pair.baseline.stated.select("person", "company", "employed").filter(
            "employed"
        )

        lost = tuple(header for header in pair.baseline.columns if header not in export.columns)
        reasons = [_lost_columns_reason(lost, export.ignored)] if lost else []
        reasons += self._lost_attributes(pair.baseline)
        if self._schema.headers["PayrollCompanyCode"] in export.columns:
            reasons += _missing_companies(employed_before, pair.file.stated, holds)
        reasons += _missing_positions(gone, new, employed_before.height, pair.baseline.day, holds)
        rewrites = against_earlier(pair, self._headers, holds, older if earlier else ())
        beside = f"beside the snapshot of {earlier.day}, " if earlier else ""
        found = [*rewrites, *implausible_news(pair, holds)]
        beyond = [str(each) for each in found if each.is_beyond(holds, export.rows.height)]
        reasons += [beside + "; ".join(beyond)] if beyond else []

        joiners = _not_among(arrivals["person"], employed_before["person"])
        leavers = _not_among(departures["person_b"], _employed_among(pair.file, departures))
        vanished = _not_among(leavers, departures.filter("stays_listed")["person_b"]).len()
        return Comparison(
            tuple(reasons),
            lost,
            joiners.len(),
            leavers.len() - vanished,
            vanished,
            {each.change.what: each.people for each in rewrites},
        )

    def with_later(self, later: Roster, earlier: Roster | None) -> list[str]:
        """The reasons to hold a file that comes late, for what the snapshot after it says.

        Where the `earlier` snapshot disagrees with that one too, the break is not this file's.
        """
        found = self._contradictions(self.file, later)
        if found and earlier:
            known = self._contradictions(earlier, later)
            found = {what: each for what, each in found.items() if what not in known}
        return [f"beside the snapshot of {later.day}, {'; '.join(found.values())}"] if found else []

    def _lost_attributes(self, earlier: Roster) -> list[str]:
        """The listed attributes of which the baseline has values, and the file no column."""
        stored, found = earlier.rows.collect_schema(), self._export.rows.columns
        gone = [name for name in self._listed if name in stored and name not in found]
        return [
            f"column {self._headers[name]} is gone; if it was renamed, give its new name as "
            f"`header` under [attributes.{name}] in hr.toml"
            for name, cells in zip(gone, earlier.filled(gone), strict=True)
            # The currency goes with the pay.
            if cells.any() and not (name == "currency" and "annual_pay" in gone)
        ]

    def _contradictions(self, roster: Roster, later: Roster) -> dict[str, str]:
        rewrites = against_later(self._pair(roster, later), self._schema.headers, self._holds)
        return {
            each.change.what: str(each)
            for each in rewrites
            if each.is_beyond(self._holds, roster.stated.height)
        }

    def _pair(self, file: Roster, other: Roster) -> Pair:
        """Pair two rosters. Of the other's columns, only those with blanks in the file are read."""
        stored = other.rows.collect_schema()
        shared = [
            name
            for name, header in self._schema.headers.items()
            if header in file.columns and header in other.columns and name in stored
            if stored[name] != pl.Boolean
        ]
        shared += [e for e in self._listed if e in stored and e in file.rows.collect_schema()]
        watched = tuple(
            name for name, cells in zip(shared, file.filled(shared), strict=True) if not cells.all()
        )
        return Pair(file, other, watched)


def are_parts(one: Roster, other: Roster) -> bool:
    """Whether two files of one date share no position and no payroll company."""
    return not any(
        one.stated[name].is_in(other.stated[name].implode()).filter(one.stated[name] != "").any()
        for name in ("PositionID", "company")
    )


def _employed_among(roster: Roster, departures: pl.DataFrame) -> pl.Series:
    """Those who left a position and have another."""
    has_left_one = pl.col("person").is_in(departures["person_b"].implode())
    return roster.stated.select(pl.col("person").filter("employed", has_left_one)).to_series()


def _not_among(people: pl.Series, others: pl.Series) -> pl.Series:
    """The distinct `people` not in `others`. Only the shorter list is put in a hash table."""
    if people.len() < others.len():
        others = others.filter(others.is_in(people.implode()))
    return people.filter(~people.is_in(others.implode())).unique()


def _lost_columns_reason(lost: tuple[str, ...], ignored: tuple[str, ...]) -> str:
    subject = f"column {lost[0]} is" if len(lost) == 1 else f"columns {', '.join(lost)} are"
    reason = (
        f'{subject} gone; if a header was renamed, add "{lost[0]}" = "its new name" under '
        "[columns] in hr.toml"
    )
    if 0 < len(ignored) <= _MOST_NAMED:
        reason += f" (not loaded from this file: {', '.join(ignored)})"
    return reason


def _missing_companies(employed: pl.DataFrame, now: pl.DataFrame, holds: Holds) -> list[str]:
    present = now["company"].unique().str.to_uppercase().append(pl.Series([""]))
    codes = employed["company"].unique()
    absent = codes.filter(~codes.str.to_uppercase().is_in(present.implode()))
    if absent.is_empty():
        return []
    missing = (
        employed.filter(pl.col("company").is_in(absent.implode()))
        .group_by("company")
        .agg(people=pl.col("person").n_unique())
        .filter(pl.col("people") >= holds.company_min_people)
        .sort("people", "company", descending=[True, False])
    )
    reasons = [
        f"payroll company {company}, {people:,} {'person' if people == 1 else 'people'}, is missing"
        for company, people in missing.head(_MOST_NAMED).rows()
    ]
    if missing.height > _MOST_NAMED:
        reasons.append(f"{missing.height:,} payroll companies are missing in all")
    return reasons


def _missing_positions(gone: int, new: int, employed: int, day: date, holds: Holds) -> list[str]:
    too_many = any(
        loss >= holds.min_positions_gone and loss / employed > share
        for loss, share in ((gone - new, holds.max_net_loss), (gone, holds.max_share_gone))
    )
    if not too_many:
        return []
    return [
        f"{gone:,} of the {employed:,} positions employed on {day} "
        f"({gone / employed:.0%}) are missing, and {new:,} {'is' if new == 1 else 'are'} new"
    ]
