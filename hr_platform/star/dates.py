"""Which keys of DimDate belong to which date.

Overlapping runs of the old script gave some dates two keys, some keys two dates, and wrote some
rows twice. None of that is repaired, so every reader and writer has to see it the same way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date


class DateKeys:
    def __init__(self, rows: Iterable[tuple[int, date]]) -> None:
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
        """The key for new facts: one that joins to a single row. None calls for a fresh one."""
        return next((key for key in self.own(day) if self.rows_of[key] == 1), None)

    def to_read(self, day: date) -> list[int]:
        """A shared key counts as the latest of its dates, until that has a key of its own."""
        return self.own(day) or sorted(
            key for key in self.keys_of.get(day, ()) if max(self.dates_of[key]) == day
        )
