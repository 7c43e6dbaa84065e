"""The record of an erased person: their IDs, who erased them and when, and salted digests."""

from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer

from hr_platform.privacy.digests import digests_of, knows, with_salt
from hr_platform.readers.ids import id_key

RECORD_FORMAT = 2
# Sorted when stored, so that equal records are equal texts.
Texts = Annotated[frozenset[str], PlainSerializer(sorted)]
# The fields that only grow from one version of a record to the next.
_CUMULATIVE = (
    *("other_ids", "positions", "marks", "name_words", "impersonal"),
    *("starts", "predecessors_starts"),
)


class Return(BaseModel, frozen=True):
    """The first export that shows an erased person as rehired or reinstated."""

    receipt_id: str
    day: date


class Vacated(BaseModel, frozen=True):
    """Keys that an erasure left without a row in a feed's table."""

    # The key's columns, and which of them hold numbers.
    key: tuple[str, ...]
    numbers: tuple[bool, ...]
    salt: str
    digests: Texts
    # The IDs of the files that the table had by then.
    files: Texts = frozenset()


class Erased(BaseModel, frozen=True):
    """Enough to know a person again, and none of their details."""

    format: int = RECORD_FORMAT
    associate_id: str
    # Associate IDs of theirs that were corrected, or that are the correction.
    other_ids: Texts = frozenset()
    positions: Texts = frozenset()
    by: str
    at: datetime
    # The newest snapshot at that time.
    as_of: date
    back: Return | None = None
    # When the record last changed, and when it last called for a search of all that is stored.
    revised: datetime
    due: datetime

    salt: str
    # Digests of their whole names and addresses, and of each word of their names.
    marks: Texts = frozenset()
    name_words: Texts = frozenset()
    # Of their IDs, dates and codes as files write them, to know those under a renamed header.
    impersonal: Texts = frozenset()
    # Of the days on which they started, and of their last day.
    starts: Texts = frozenset()
    last_day: Texts = frozenset()
    # Of the days on which others started who held one of their positions before them.
    predecessors_starts: Texts = frozenset()
    vacated: tuple[Vacated, ...] = ()

    @classmethod
    def from_format_1(cls, old: dict[str, Any], salt: str) -> "Erased":
        """Take over a record that has cells in clear, and digests without salt."""
        at = datetime.fromisoformat(old["at"])
        return cls(
            format=1,
            associate_id=old["associate_id"],
            positions=old["positions"],
            by=old["by"],
            at=at,
            as_of=at.astimezone().date(),
            revised=at,
            due=at,
            salt=salt,
            marks=with_salt(old["marks"], salt),
            impersonal=digests_of(old.get("impersonal", ()), salt),
            starts=digests_of(old.get("starts", ()), salt),
            last_day=digests_of([old["until"]], salt),
        )

    @property
    def key(self) -> str:
        return id_key(self.associate_id)

    @property
    def ids(self) -> frozenset[str]:
        return self.other_ids | {self.associate_id}

    def is_new_start(self, start: date) -> bool:
        """Whether it is none of their known starts, and lies after their last day."""
        since = (start + timedelta(days) for days in range((self.as_of - start).days + 1))
        return not (knows(self.starts, start) or any(knows(self.last_day, day) for day in since))

    def changed(self, **fields: object) -> "Erased":
        """The record's next version."""
        revised = max(datetime.now(UTC), self.revised + timedelta(microseconds=1))
        return self.model_copy(update={**fields, "revised": revised, "format": RECORD_FORMAT})

    def merged_with(self, earlier: "Erased") -> "Erased":
        """Add what an earlier version knew, since that can no longer be read from the rows."""
        joined = {name: getattr(self, name) | getattr(earlier, name) for name in _CUMULATIVE}
        vacated = tuple(dict.fromkeys((*earlier.vacated, *self.vacated)))
        return self.model_copy(update={**joined, "vacated": vacated})


def latest_versions(records: list[Erased]) -> list[Erased]:
    """One record for each person."""
    latest: dict[str, Erased] = {}
    # Format 1 found no position for an ID in the wrong case, and so knew least.
    for each in sorted(records, key=lambda each: (each.format, bool(each.positions), each.revised)):
        latest[each.key] = each.merged_with(latest.get(each.key, each))
    return [latest[key] for key in sorted(latest)]
