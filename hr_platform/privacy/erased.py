"""The record of an erased person: their IDs, who erased them and when, and salted digests."""

from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer

from hr_platform.privacy.digests import digests_of, has_digest, with_salt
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


class VacatedKeys(BaseModel, frozen=True):
    """Keys that an erasure left without a row in a feed's table."""

    # The key's columns, and which of them hold numbers.
    key: tuple[str, ...]
    numbers: tuple[bool, ...]
    salt: str
    digests: Texts
    # The IDs of the files that the table had by then.
    files: Texts = frozenset()


class Erased(BaseModel, frozen=True):
    """An erased person: enough to recognise them in a later file, and none of their details."""

    format: int = RECORD_FORMAT
    associate_id: str
    # Associate IDs of theirs that were corrected, or that are the correction.
    other_ids: Texts = frozenset()
    positions: Texts = frozenset()
    by: str
    at: datetime
    # The newest snapshot at that time.
    as_of: date
    # Set once they are employed again.
    back: Return | None = None
    revised: datetime
    # When it last changed in a way that needs a new sweep of all that is stored.
    due: datetime

    salt: str
    # Digests of their whole names and addresses, and of each word of their names.
    marks: Texts = frozenset()
    name_words: Texts = frozenset()
    # Of their IDs, dates and codes as files write them. Those are kept under a renamed header.
    impersonal: Texts = frozenset()
    # Of the days on which they started, and of their last day.
    starts: Texts = frozenset()
    last_day: Texts = frozenset()
    # Of the days on which others started who held one of their positions before them.
    predecessors_starts: Texts = frozenset()
    vacated: tuple[VacatedKeys, ...] = ()

    @classmethod
    def from_format_1(cls, old: dict[str, Any], salt: str) -> "Erased":
        """Convert a record of format 1, which has cells in clear and digests without salt."""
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
        """Whether `start` is none of their known starts, and lies after their last day."""
        # The last day is only a digest, so each day that it could be is tried.
        since = (start + timedelta(days) for days in range((self.as_of - start).days + 1))
        return not (
            has_digest(self.starts, start) or any(has_digest(self.last_day, day) for day in since)
        )

    def changed(self, **fields: object) -> "Erased":
        """The record's next version."""
        revised = max(datetime.now(UTC), self.revised + timedelta(microseconds=1))
        return self.model_copy(update={**fields, "revised": revised, "format": RECORD_FORMAT})

    def merged_with(self, earlier: "Erased") -> "Erased":
        """Add an earlier version's IDs and digests, since blanked rows no longer give them."""
        joined = {name: getattr(self, name) | getattr(earlier, name) for name in _CUMULATIVE}
        vacated = tuple(dict.fromkeys((*earlier.vacated, *self.vacated)))
        return self.model_copy(update={**joined, "vacated": vacated})


def latest_versions(records: list[Erased]) -> list[Erased]:
    """One record for each person."""
    latest: dict[str, Erased] = {}
    # A record of format 1 without positions was made for a mistyped ID, so any other wins.
    for each in sorted(records, key=lambda each: (each.format, bool(each.positions), each.revised)):
        latest[each.key] = each.merged_with(latest.get(each.key, each))
    return [latest[key] for key in sorted(latest)]
