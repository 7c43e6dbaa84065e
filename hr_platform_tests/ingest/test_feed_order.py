from datetime import UTC, datetime

import pytest

from hr_platform.config import Config
from hr_platform.ingest.feeds.feed_order import files_in_force
from hr_platform.lake.receipts import Contents, Receipt, State

NAMES = {"jan": "20250131", "feb": "20250228", "early": "20250228_0600", "late": "20250228_0900"}


def in_force(batches, mode):
    """`batches` are parted by |. A file is a word, which may start with one of NAMES."""
    files = [
        Receipt(
            id=word,
            name=f"t_{NAMES.get(word.rstrip('12'), '')}.csv",
            path=word,
            checksum=word,
            arrived_at=datetime(2025, 6, day, tzinfo=UTC),
            batch=datetime(2025, 6, day, tzinfo=UTC),
            state=State.WITHDRAWN if word == "feb2" else State.LOADED,
            contents=Contents(rows=1),
        )
        for day, batch in enumerate(batches.split("|"), 1)
        for word in batch.split()
    ]
    return " ".join(each.id for each in files_in_force(files, (), mode, Config()))


@pytest.mark.parametrize(
    ("batches", "expected"),
    [
        ("feb jan", "feb"),
        ("feb|jan", "feb"),
        ("jan early late", "early late"),
        ("feb|feb1", "feb1"),
        ("late|early", "late"),
        ("a b", "a b"),
        ("jan feb a", "a feb"),
        ("feb|jan a", "feb"),
        ("feb|a", "a"),
        ("a|jan", "jan"),
        ("feb|a|jan", "a"),
        ("feb2|a|jan", "jan"),
    ],
)
def test_a_replace_feed_has_the_newest_date_s_files(batches, expected):
    assert in_force(batches, "replace") == expected


@pytest.mark.parametrize("mode", ["upsert", "append"])
def test_a_late_file_takes_the_place_of_its_date(mode):
    assert in_force("feb|a|jan|b", mode) == "jan feb a b"
