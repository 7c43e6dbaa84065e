"""Measures what a file changes about the history that a snapshot beside it has shown.

Each measure counts the people whose past changes in one way, among those whose past it could.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import polars as pl

from hr_platform.adp.pairs import DATES, IS_IN_BASELINE, IS_LISTED, Pair, Roster, baseline
from hr_platform.config import Holds

# Corrections are ordinary while they are few, and upheavals until they touch most people.
# A loss is of rows. Late entries are always ordinary, and are only reported.
Kind = Literal["correction", "upheaval", "loss", "late entry"]
# Gives a column as one snapshot of a pair states it.
Side = Callable[[str], pl.Expr]

_IN_BOTH = IS_LISTED & IS_IN_BASELINE
_ABOUT_THE_EXIT = (
    "TerminationDate",
    "TerminationReasonCode",
    "TerminationReasonDescription",
    "voluntary",
)
# The marts count by these, so a blank in them changes a figure.
_COUNTED_BY = (
    *("AssociateID", *DATES, "TerminationReasonCode"),
    *("DepartmentCode", "LocationCode", "PayrollCompanyCode"),
)
_DEPARTMENT = ("DepartmentCode", "DepartmentDescription")
_LOCATION = ("LocationCode", "LocationDescription")
_YEAR, _QUARTER, _MONTH = (timedelta(days=each) for each in (366, 92, 31))
# Hires or exits that are known ahead fall in fewer months than this.
_MONTHS_NOT_KNOWN_AHEAD = 6
# Fewer than this may be chance.
_SEVERAL = 3

_SORTED = "was a column sorted by itself, or are day and month swapped?"
_SENT_AGAIN = "is it an older export, sent again?"
_MISDATED = "is the date in its name too early?"


@dataclass(frozen=True)
class Change:
    """One way of changing the past, in the words of a hold's reason."""

    what: str
    among: str
    likely_cause: str = ""
    kind: Kind = "correction"


_TAKEN_BACK = Change("the event is taken back", "recent hires and exits", _SENT_AGAIN, "upheaval")


@dataclass(frozen=True)
class Rewrite:
    """A change that a file makes for `people`, of the `among` for whom it could."""

    change: Change
    people: int
    among: int

    def is_beyond(self, holds: Holds, positions: int) -> bool:
        """Whether it is more than the ordinary upkeep of a file with that many positions."""
        most = {
            "correction": min(
                holds.max_share_rewritten * self.among, holds.max_share_corrected * positions
            ),
            "upheaval": holds.max_share_changed * self.among,
            "loss": holds.max_net_loss * self.among,
            "late entry": self.among,
        }
        return self.people >= holds.min_people_changed and self.people > most[self.change.kind]

    def __str__(self) -> str:
        change = self.change
        return (
            f"{change.what} for {self.people:,} of {self.among:,} {change.among} "
            f"({change.likely_cause})"
        )


@dataclass(frozen=True)
class _Measure:
    """The rows of a pair that a change `could` apply to, and those of them that it `does`."""

    change: Change
    could: pl.Expr
    does: pl.Expr


def against_earlier(
    pair: Pair, headers: Mapping[str, str], holds: Holds, older: Iterable[Roster]
) -> list[Rewrite]:
    """What a file changes about the snapshot before it. `older` are earlier files of its size."""
    measures = [
        *_emptied(pair, headers),
        *_restated(baseline, pl.col, pair.baseline.day, holds),
        *_entered_late(pair.baseline.day, holds),
    ]
    return [
        *_counted(pair, measures),
        *_renumbered(pair),
        *_mismatched(pair, headers),
        *(list(_taken_back(pair, holds)) or _reverted(pair, holds, older)),
    ]


def implausible_news(pair: Pair, holds: Holds) -> list[Rewrite]:
    """What a file adds to the snapshot before it that hardly ever happens."""
    # In some reports the two never go together.
    usually_agree = (baseline("says_left") & baseline("exit").is_not_null()).sum()
    contradicted = _Measure(
        Change("the status and Termination Date disagree", "employed people", "is one misplaced?"),
        could=baseline("employed") & (usually_agree >= holds.min_people_changed),
        does=pl.when("says_left")
        .then(pl.col("exit").is_null())
        .otherwise(pl.col("exit") < pair.baseline.day),
    )
    return [
        *_ended_at_once(pair),
        *_counted(pair, [contradicted]),
        *_ahead_of_its_date(pair, holds),
    ]


def against_later(pair: Pair, headers: Mapping[str, str], holds: Holds) -> list[Rewrite]:
    """Where a file that comes late contradicts the snapshot after it."""
    day = pair.file.day
    is_hire, is_exit = pl.col("start") > day, (pl.col("exit") > day) & pl.col("says_left")
    measures = [
        *_emptied(pair, {name: each for name, each in headers.items() if name in _COUNTED_BY}),
        *_restated(pl.col, baseline, day, holds),
        _Measure(
            Change("the row is missing", "people employed then", "was it filtered?", "loss"),
            could=baseline("employed") & (baseline("start") <= day),
            does=~IS_LISTED,
        ),
        _Measure(
            Change(
                "it shows what had not happened", "later hires and exits", _MISDATED, "upheaval"
            ),
            could=is_hire | is_exit,
            does=(is_hire & ~IS_IN_BASELINE) | (is_exit & _has_not_left(baseline)),
        ),
    ]
    return _counted(pair, measures)


def _counted(pair: Pair, measures: list[_Measure]) -> list[Rewrite]:
    """Count the measures that apply to anyone. Most apply to nobody, which is quick to see."""
    anyone = ((e.could & e.does).any().alias(str(index)) for index, e in enumerate(measures))
    applies = pair.rows.lazy().select(anyone).collect()
    return [
        Rewrite(each.change, pair.people(each.could & each.does), pair.people(each.could))
        for each, found in zip(measures, applies, strict=True)
        if found.item()
    ]


def _has_not_left(side: Side) -> pl.Expr:
    return side("exit").is_null() & ~side("says_left")


def _emptied(pair: Pair, headers: Mapping[str, str]) -> Iterator[_Measure]:
    """Cells that the baseline has, and that the file should have too."""
    day = pair.file.day
    for name in (each for each in pair.watched if each in headers):
        if name in _ABOUT_THE_EXIT:
            among, should_have = "leavers", pl.col("says_left")
        elif name in DATES:
            among, should_have = "people", IS_LISTED & (baseline(name) <= day)
        else:
            among, should_have = "employed people", pl.col("employed") & baseline("employed")
        cause = "was the field masked, or left out of the report's data?"
        kind: Kind = "correction" if name in _COUNTED_BY else "upheaval"
        yield _Measure(
            Change(f"{headers[name]} is empty", among, cause, kind),
            could=should_have & baseline(f"{name} is filled"),
            does=~pl.col(f"{name} is filled"),
        )


def _restated(early: Side, late: Side, day: date, holds: Holds) -> Iterator[_Measure]:
    """What two snapshots say differently about the time up to `day`, the earlier one's date."""
    long_ago = day - timedelta(days=holds.recent_days)
    has_started, has_left = early("start") <= day, early("exit") <= day
    is_other_id = early("associate") != late("associate")
    is_later_start = (late("start") > early("start")) & (late("start") > long_ago)
    # A rehire, or a new holder of the position.
    is_new_spell = is_later_start & (
        ~early("employed") | (late("start") == late("RehireDate")) | is_other_id
    )
    is_new_spell &= late("exit").is_not_null() | ~late("says_left") | early("employed")
    same_spell = _IN_BOTH & ~is_new_spell.fill_null(False)
    is_far = late("start") > early("start") + (day - long_ago)
    is_renewed = early("employed") & (late("start") > day) & is_far
    is_postponed = (early("start") > day - _MONTH) & is_later_start & ~is_far

    def differs(name: str) -> pl.Expr:
        # Letter case and leading zeros are a spreadsheet's doing, and change nothing.
        old, new = (
            each(name).str.to_uppercase().str.strip_chars_start("0") for each in (early, late)
        )
        return (early(name) != "") & (late(name) != "") & (old != new)

    yield _Measure(
        Change("the Associate ID differs", "people", "were the IDs masked, renumbered or sorted?"),
        could=same_spell & early("associate").is_not_null(),
        does=is_other_id,
    )
    yield _Measure(
        Change("the name is somebody else's", "people", "was that column sorted?", "upheaval"),
        could=same_spell & (early("name") != ""),
        does=late("name").is_in(early("name").filter(differs("name")).implode()) & differs("name"),
    )
    yield _Measure(
        Change("the start date differs", "people", _SORTED),
        could=same_spell & has_started,
        does=(early("start") != late("start")) & ~is_renewed & ~is_postponed,
    )
    yield _Measure(
        Change("the start date is renewed", "people", "was a date filled down?", "upheaval"),
        could=_IN_BOTH & early("employed") & ~is_other_id.fill_null(False),
        does=is_renewed,
    )
    yield _Measure(
        Change("the start is postponed", "people", kind="late entry"),
        could=same_spell & has_started,
        does=is_postponed,
    )
    yield _Measure(
        Change("the termination date differs", "leavers", _SORTED),
        could=same_spell & has_left,
        does=early("exit") != late("TerminationDate"),
    )
    yield _Measure(
        Change("the reason for leaving differs", "leavers", "were the codes changed or sorted?"),
        could=same_spell & has_left,
        does=differs("reason"),
    )
    yield _Measure(
        Change("the exit is taken back", "leavers", f"is Termination Date empty, or {_SENT_AGAIN}"),
        could=same_spell & has_left,
        does=_has_not_left(late),
    )
    yield _Measure(
        Change("the status no longer says so", "leavers", "was that column sorted?", "upheaval"),
        could=same_spell & has_left & early("says_left"),
        does=late("exit").is_not_null() & ~late("says_left"),
    )
    yield _Measure(
        Change(
            f"an exit is dated over {holds.recent_days} days back",
            "employed people",
            "is Termination Date another field now?",
        ),
        could=same_spell & early("employed"),
        does=late("exit") <= long_ago,
    )


def _entered_late(day: date, holds: Holds) -> Iterator[_Measure]:
    recent = (day - timedelta(days=holds.recent_days - 1), day)
    yield _Measure(
        Change("the hire is entered late", "new people", kind="late entry"),
        could=~IS_IN_BASELINE,
        does=pl.col("start").is_between(*recent),
    )
    yield _Measure(
        Change("the exit is entered late", "employed people", kind="late entry"),
        could=baseline("employed"),
        does=pl.col("exit").is_between(*recent),
    )


def _renumbered(pair: Pair) -> Iterator[Rewrite]:
    """People who vanish, while somebody of their name and start appears under other IDs."""
    gone = pair.rows.filter(baseline("employed"), ~IS_LISTED).select(
        old="person_b", name="name_b", start="start_b"
    )
    if gone.height:
        key, has_their_name = ["name", "start"], pl.col("name").is_in(gone["name"].implode())
        new = pair.rows.lazy().filter(~IS_IN_BASELINE, has_their_name).select("person", *key)
        twins = gone.unique(key, keep="none").join(new.unique(key, keep="none").collect(), key)
        if people := twins.filter(pl.col("name") != "", pl.col("old") != pl.col("person")).height:
            change = Change("the IDs differ", "employed people", "has Excel changed them?")
            yield Rewrite(change, people, pair.people(baseline("employed")))


def _mismatched(pair: Pair, headers: Mapping[str, str]) -> Iterator[Rewrite]:
    """Rows whose code has another code's description, which would rename it in past months too."""
    for code, description in (_DEPARTMENT, _LOCATION):
        if not all(
            description in each.rows.collect_schema() for each in (pair.file, pair.baseline)
        ):
            continue
        ours = pair.file.rows.group_by(code, description).len().collect()
        if ours[code].is_duplicated().any():
            known = pair.baseline.rows.select(code, description).unique().collect()
            crossed = ours.join(known, [code, description], "anti").filter(
                pl.col(each).is_in(known[each].implode()) & (pl.col(each) != "")
                for each in (code, description)
            )
            if rows := int(crossed["len"].sum()):
                what = f"{headers[code]} has another code's description"
                change = Change(what, "rows", "was one of the two sorted by itself?", "upheaval")
                yield Rewrite(change, rows, pair.file.stated.height)


def _taken_back(pair: Pair, holds: Holds) -> Iterator[Rewrite]:
    """The latest hires and exits, where the file lacks most of those since some day.

    The file's age is not known, so each day of the baseline's last year is tried.
    """
    is_gone = baseline("employed") & ~IS_LISTED
    would_be_listed = pl.lit(True)
    if not pair.file.lists_leavers:
        # A recent hire who is gone may simply have left, unless the file knows of no later one.
        newest = pl.col("start").filter(~IS_IN_BASELINE).max().fill_null(date.min)
        is_unknown = is_gone & (baseline("start") > newest)
        # Temporary workers come and go together, and then nobody comes back.
        has_returns = (~IS_IN_BASELINE).any()
        is_spread = baseline("start").filter(is_unknown).n_unique() >= _SEVERAL
        would_be_listed = is_unknown & (has_returns | is_spread)
    is_back = _has_not_left(pl.col) & pl.col("start").eq_missing(baseline("start"))
    rows, last = pair.rows.lazy(), pair.baseline.day
    since_each_day = (
        pl.concat(
            [
                rows.select(day=baseline("start"), undone=is_gone & would_be_listed),
                rows.select(day=baseline("exit"), undone=is_back.fill_null(False)),
            ]
        )
        .filter(pl.col("day").is_between(last - _YEAR, last))
        .group_by("day")
        .agg(pl.col("undone").sum(), events=pl.len())
        .sort("day", descending=True)
        .select(pl.col("undone", "events").cum_sum().cast(pl.Int64))
        .filter(pl.col("undone") >= holds.min_people_changed)
        .top_k(1, by=pl.col("undone") - holds.max_share_changed * pl.col("events"))
        .collect()
    )
    for undone, events in since_each_day.rows():
        # A filtered file lacks recent hires too, among many others.
        if 2 * undone >= pair.rows.select(is_gone.sum()).item():
            yield Rewrite(_TAKEN_BACK, undone, events)


def _reverted(pair: Pair, holds: Holds, older: Iterable[Roster]) -> Iterator[Rewrite]:
    """As `_taken_back`, for exports without leavers: the file has an older file's positions."""
    back, gone = pair.rows.select(back=(~IS_IN_BASELINE).sum(), gone=(~IS_LISTED).sum()).row(0)
    if back and back + gone >= holds.min_people_changed and not pair.baseline.lists_leavers:
        listed = pair.file.stated["PositionID"].implode()
        if any(each.stated["PositionID"].is_in(listed).all() for each in older):
            yield Rewrite(_TAKEN_BACK, back + gone, back + gone)


def _ended_at_once(pair: Pair) -> Iterator[Rewrite]:
    """The most employments that end within any one quarter."""
    ended = pair.rows.lazy().filter(
        baseline("employed"), ~pl.col("employed"), ~_has_not_left(pl.col)
    )
    exits = ended.select("person", pl.col("exit").fill_null(pair.file.day)).collect()
    if exits.height:
        # Somebody who moves to another payroll company has not left.
        leaving = pl.col("person").is_in(exits["person"].implode())
        staying = pair.file.stated.lazy().filter("employed", leaving).select("person").collect()
        days = exits.join(staying, "person", "anti").unique("person")["exit"].sort()
        in_a_quarter = days.search_sorted(days + _QUARTER) - days.search_sorted(days, "left")
        cause = "is the status or Termination Date wrong?"
        change = Change("the employment ends", "employed people", cause, "upheaval")
        yield Rewrite(change, int(in_a_quarter.top_k(1).sum()), pair.people(baseline("employed")))


def _ahead_of_its_date(pair: Pair, holds: Holds) -> Iterator[Rewrite]:
    """Hires and exits far after the file's date, which the baseline did not announce.

    Some are known that early, such as graduates or a closure, but not both, nor in every month.
    """
    day, rows = pair.file.day, pair.rows.lazy()
    coming = pl.concat(
        rows.filter(is_news, pl.col(name) > day).select(day=name, event=pl.lit(name))
        for name, is_news in (
            ("start", pl.col("start").ne_missing(baseline("start"))),
            ("exit", pl.col("exit").ne_missing(baseline("exit")) & pl.col("says_left")),
        )
    ).collect()
    far = coming.filter(pl.col("day") > day + timedelta(days=holds.recent_days))
    months = far["day"].dt.month_start().n_unique()
    rarer = min(far.filter(event=each).height for each in ("start", "exit"))
    if rarer >= _SEVERAL or months >= _MONTHS_NOT_KNOWN_AHEAD:
        what = f"it shows what happens over {holds.recent_days} days after its date"
        change = Change(what, "coming hires and exits", _MISDATED, "upheaval")
        yield Rewrite(change, far.height, coming.height)
