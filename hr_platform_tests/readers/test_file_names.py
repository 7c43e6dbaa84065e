import re
from datetime import datetime

import pytest

from hr_platform.readers.file_names import snapshot_time

MIDNIGHT, MORNING = datetime(2024, 8, 19), datetime(2024, 8, 19, 5, 30, 15)


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("20240819_053015", MORNING),
        ("20240819053015", MORNING),
        ("20240819T053015Z", MORNING),
        ("2024-08-19T05-30-15", MORNING),
        ("2024-08-19T05:30:15", MORNING),
        ("2024-08-19 05.30.15", MORNING),
        ("2024-08-19 at 5.30.15 PM", MORNING.replace(hour=17)),
        ("08-19-2024_053015", MORNING),
        ("2024_08_19_05_30_15_250000", MORNING.replace(microsecond=250000)),
        ("20240819053015250", MORNING.replace(microsecond=250000)),
        ("2024-08-19T05-30-15.25", MORNING.replace(microsecond=250000)),
        ("20240819_0530", MORNING.replace(second=0)),
        ("202408190530", MORNING.replace(second=0)),
        ("20240819_053015 (1)", MORNING),
        ("20240819_053015~2", MORNING),
        ("20240819_053015_2", MORNING),
        ("20240819_053015_2025_01_02_03_04_05_000006", MORNING),
        ("2024_08_19_05_30_15_2025_01_02_03_04_05_000006", MORNING),
        ("20240819_0530_2025_01_02_03_04_05_000006", MORNING.replace(second=0)),
        ("2024_08_19_05_30_2025_01_02_03_04_05_000006", MORNING.replace(second=0)),
        ("2024_08_19_2025_01_02_03_04_05_000006", MIDNIGHT),
        ("08_19_2024_2025_01_02_03_04_05_000006", MIDNIGHT),
        ("08_19_2024_05_06_15", datetime(2024, 8, 19, 5, 6, 15)),
        ("08-19-2024-05-06", datetime(2024, 8, 19, 5, 6)),
        ("20240819_20250102", MIDNIGHT),
        ("2024_08_19", MIDNIGHT),
        ("2024-8-19", MIDNIGHT),
        ("08-19-2024", MIDNIGHT),
        ("08192024", MIDNIGHT),
        ("19-08-2024", MIDNIGHT),
        ("19.08.2024", MIDNIGHT),
        ("03-04-2024", datetime(2024, 3, 4)),
        ("03.04.2024", datetime(2024, 4, 3)),
        ("19Aug2024", MIDNIGHT),
        ("August 19, 2024", MIDNIGHT),
        ("2024-08-19 (12)", MIDNIGHT),
        ("2024-08-19_12", MIDNIGHT),
        ("2024-08-19~2", MIDNIGHT),
        ("88412093375_20240819", MIDNIGHT),
        ("final", None),
        ("2024-08", None),
        ("20240231", None),
        ("2024-13-01", None),
        ("920240819053", None),
        ("2024081999", None),
        ("20240819996161", None),
        ("1724045415", None),
    ],
)
def test_the_first_stamp_in_a_name_is_its_time(stamp, expected):
    assert snapshot_time(f"Roster_{stamp}.csv") == expected


def test_a_configured_pattern_is_tried_first():
    pattern = re.compile(r"d(?P<day>\d\d)m(?P<month>\d\d)y(?P<year>\d\d)(?:h(?P<hour>\d\d))?")
    assert snapshot_time("20200101_d19m08y24h07.csv", pattern) == MIDNIGHT.replace(hour=7)
    assert snapshot_time("d19m08y24.csv", pattern) == MIDNIGHT
    assert snapshot_time("d99m08y24_20240819.csv", pattern) == MIDNIGHT
