"""Snapshot dates as partitions. Only a date with an accepted file is one."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from itertools import groupby
from typing import Any

import dagster as dg

from hr_platform.errors import PlatformError
from hr_platform.lake.dates import Snapshot

NAME = "snapshot_date"
ONE_KEY = "dagster/partition"
FIRST_KEY, LAST_KEY = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
snapshot_dates = dg.DynamicPartitionsDefinition(name=NAME)

# The options of an asset that has a partition for each date, and loads many in one run.
BY_DATE: dict[str, Any] = {
    "partitions_def": snapshot_dates,
    "backfill_policy": dg.BackfillPolicy.single_run(),
}
warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)


def days_of(keys: Collection[str]) -> list[date]:
    """The dates that the keys stand for. A key that was added by hand may stand for none."""
    days = []
    for key in keys:
        with suppress(ValueError):
            days.append(date.fromisoformat(key))
    return sorted(days)


def snapshots_of(keys: Collection[str], known: Mapping[date, Snapshot]) -> dict[date, Snapshot]:
    """The snapshots of a run's partitions. Raises if one has none, since all would turn green."""
    if unknown := sorted(set(keys).difference(map(str, known))):
        raise PlatformError(f"No accepted file has {unknown[0]}. Choose other dates.")
    return {day: known[day] for day in days_of(keys)}


def set_partitions(instance: dg.DagsterInstance, days: Collection[date]) -> None:
    """Make `days` the partitions, in order, since Dagster reads a range in the order of adding."""
    wanted = sorted(map(str, days))
    present = instance.get_dynamic_partitions(NAME)
    in_order = 0
    for key in present:
        if in_order < len(wanted) and key == wanted[in_order]:
            in_order += 1
        else:
            instance.delete_dynamic_partition(NAME, key)
    if wanted[in_order:]:
        instance.add_dynamic_partitions(NAME, wanted[in_order:])


def unbroken_ranges(instance: dg.DagsterInstance, days: Collection[date]) -> list[list[date]]:
    """Split `days` wherever another partition lies between them, so that each part is one run."""
    everything = sorted({*days, *days_of(instance.get_dynamic_partitions(NAME))})
    set_partitions(instance, everything)
    stretches = groupby(everything, key=set(days).__contains__)
    return [list(stretch) for is_wanted, stretch in stretches if is_wanted]


def range_tags(days: list[date]) -> dict[str, str]:
    """The tags that make a run cover these dates."""
    if len(days) == 1:
        return {ONE_KEY: str(days[0])}
    return {FIRST_KEY: str(days[0]), LAST_KEY: str(days[-1])}


def days_of_run(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[date]:
    """The dates that a run covers."""
    first, last = (run.tags.get(end, run.tags.get(ONE_KEY, "")) for end in (FIRST_KEY, LAST_KEY))
    return days_of([key for key in instance.get_dynamic_partitions(NAME) if first <= key <= last])
