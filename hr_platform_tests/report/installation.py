"""Exports taken through the real reader, warehouse and dbt project."""

from datetime import date
from hashlib import sha256

from hr_platform.config import Metrics
from hr_platform.exports.options import ReadOptions
from hr_platform.exports.reader import read_export
from hr_platform.sample.company import INVOLUNTARY_REASONS, VOLUNTARY_REASONS
from hr_platform.warehouse.load_log import Load
from hr_platform_tests.marts.snapshots import Installation


def build_marts(home, paths):
    """The warehouse's `read_mart`, after loading files named like Any_20250131_060000.csv."""
    metrics = Metrics(voluntary_reasons=VOLUNTARY_REASONS, involuntary_reasons=INVOLUNTARY_REASONS)
    installation = Installation(home, metrics)
    with installation.warehouse as warehouse:
        for path in paths:
            day, data = date.fromisoformat(path.name.split("_")[1]), path.read_bytes()
            rows = read_export(data, ReadOptions(), day).rows
            load = Load(day, path.stem, path.name, sha256(data).hexdigest(), rows.height, "run")
            warehouse.replace_snapshot(load, rows.lazy(), lambda _: True)
    return installation.build().read
