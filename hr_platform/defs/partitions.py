"""Snapshot dates as partitions. Only a date with an accepted file is one."""

import warnings
from collections.abc import Collection
from datetime import date
from itertools import groupby
from typing import Any

import dagster as dg

NAME = "snapshot_date"
snapshot_dates = dg.DynamicPartitionsDefinition(name=NAME)

# The options of an asset that has a partition for each date, and loads many in one run.
BY_DATE: dict[str, Any] = {
    "partitions_def": snapshot_dates,
    "backfill_policy": dg.BackfillPolicy.single_run(),
}
warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)


def days_of(keys: Collection[str]) -> list[date]:
    return sorted(map(date.fromisoformat, keys))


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
        return {"dagster/partition": str(days[0])}
    return {
        "dagster/asset_partition_range_start": str(days[0]),
        "dagster/asset_partition_range_end": str(days[-1]),
    }
