"""Snapshot dates as partitions. Only a date with an accepted file is one."""

from collections.abc import Collection
from datetime import date
from itertools import groupby

import dagster as dg

NAME = "snapshot_date"
snapshot_dates = dg.DynamicPartitionsDefinition(name=NAME)


def days_of(keys: Collection[str]) -> list[date]:
    return sorted(map(date.fromisoformat, keys))


def set_partitions(instance: dg.DagsterInstance, days: Collection[date]) -> None:
    """Dagster reads a range in the order that keys were added, so they are kept sorted."""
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


def run_tags_for(instance: dg.DagsterInstance, days: Collection[date]) -> list[dict[str, str]]:
    """The tags of one run for each unbroken range of partitions among `days`."""
    set_partitions(instance, {*days, *days_of(instance.get_dynamic_partitions(NAME))})
    wanted = set(map(str, days))
    stretches = groupby(instance.get_dynamic_partitions(NAME), key=wanted.__contains__)
    return [_range_tags(list(keys)) for is_wanted, keys in stretches if is_wanted]


def _range_tags(keys: list[str]) -> dict[str, str]:
    if len(keys) == 1:
        return {"dagster/partition": keys[0]}
    return {
        "dagster/asset_partition_range_start": keys[0],
        "dagster/asset_partition_range_end": keys[-1],
    }
