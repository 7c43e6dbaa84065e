"""Assets return frames, and these write them."""

from typing import NoReturn

import dagster as dg
import polars as pl

from hr_platform.defs.partitions import days_of
from hr_platform.defs.steps import step
from hr_platform.loading.installation import Installation
from hr_platform.loading.snapshots import Snapshot, commit_snapshot, winning_snapshots
from hr_platform.progress import tracked
from hr_platform.star.tables import DIMENSIONS
from hr_platform.warehouse.audit import DATES_AT_ONCE


class SilverIOManager(dg.IOManager):
    """Stores each date as one Parquet file in the lake."""

    def __init__(self, installation: Installation) -> None:
        self._lake = installation.lake
        self._inputs: dict[tuple[str, ...], list[Snapshot]] = {}

    def handle_output(self, context: dg.OutputContext, obj: list[Snapshot]) -> None:
        with step():
            for snapshot in tracked(obj, "Writing the silver layer"):
                snapshot.publish()

    def load_input(self, context: dg.InputContext) -> list[Snapshot]:
        # Once a run, so that all its steps agree on each date's file.
        keys = tuple(context.asset_partition_keys)
        if keys not in self._inputs:
            with step():
                self._lake.ledger.refresh()
                self._inputs[keys] = winning_snapshots(self._lake, days_of(keys))
        return self._inputs[keys]


class WarehouseIOManager(dg.IOManager):
    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def load_input(self, context: dg.InputContext) -> NoReturn:
        table = context.asset_key.to_user_string()
        raise dg.Failure(
            f'{table} stays in the warehouse. Use deps=["{table}"] and query it there.'
        )


class DateIOManager(WarehouseIOManager):
    """Gives each unseen date the next key, inside the transaction that stores it."""

    def handle_output(self, context: dg.OutputContext, obj: pl.DataFrame) -> None:
        with step():
            rows = self._installation.warehouse.store_dates(obj)
        context.add_output_metadata({"dagster/row_count": rows})


class MemberIOManager(WarehouseIOManager):
    """Gives each unseen code the next key, inside the transaction that stores it."""

    def handle_output(self, context: dg.OutputContext, obj: pl.DataFrame) -> None:
        table = context.asset_key.to_user_string()
        dimension = next(each for each in DIMENSIONS if each.table.name == table)
        with step():
            rows = self._installation.warehouse.store_members(dimension, obj)
        context.add_output_metadata({"dagster/row_count": rows})


class FactIOManager(WarehouseIOManager):
    """Deletes a date and bulk-inserts it, with its LoadLog row, in one transaction."""

    def handle_output(self, context: dg.OutputContext, obj: list[Snapshot]) -> None:
        installation = self._installation
        with step(), installation.warehouse:
            # Before, so that a kill cannot leave marts looking fresh; after, for a refresh
            # that another machine starts meanwhile.
            installation.marts_mark.facts_changed()
            for done, snapshot in enumerate(tracked(obj, "Loading dates"), 1):
                commit_snapshot(installation, snapshot, context.run_id)
                if done % DATES_AT_ONCE == 0:
                    installation.warehouse.database.close()
            installation.marts_mark.facts_changed()


def _over_installation(
    manager: type[SilverIOManager | WarehouseIOManager],
) -> dg.IOManagerDefinition:
    return dg.IOManagerDefinition(
        lambda context: manager(context.resources.installation),
        required_resource_keys={"installation"},
        description=manager.__doc__,
    )


IO_MANAGERS = {
    "silver_io": _over_installation(SilverIOManager),
    "date_io": _over_installation(DateIOManager),
    "member_io": _over_installation(MemberIOManager),
    "fact_io": _over_installation(FactIOManager),
}
