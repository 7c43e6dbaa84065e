"""The IO managers: assets return frames, and these store them and load them as inputs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dagster as dg
import polars as pl
from pydantic import PrivateAttr

from hr_platform.defs.partitions import days_of
from hr_platform.defs.runs import redact_errors
from hr_platform.errors import PlatformError, WarehouseError
from hr_platform.ingest.exports.snapshots import (
    ByDate,
    SnapshotFrames,
    commit_guard,
    load_of,
    read_silver_or_reparse,
    write_silver,
)
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.progress import tracked
from hr_platform.schema.members import Facts
from hr_platform.warehouse.catalog import read_tables
from hr_platform.warehouse.own_tables import OwnTables
from hr_platform.warehouse.warehouse import Warehouse


class SilverIOManager(dg.ConfigurableIOManager):
    """Stores each date as one Parquet file in the lake."""

    installation: dg.ResourceDependency[Installation]
    _frames: SnapshotFrames | None = PrivateAttr(None)

    def handle_output(self, context: dg.OutputContext, obj: SnapshotFrames) -> None:
        with redact_errors():
            write_silver(self.installation, obj)

    def load_input(self, context: dg.InputContext) -> SnapshotFrames:
        installation = self.installation
        # Planned once a run, so that the dimensions and the facts agree on each date's file.
        if self._frames is None:
            with redact_errors():
                snapshots = dict(sorted(current_plan(installation).snapshots.items()))
            self._frames = SnapshotFrames(
                snapshots, partial(read_silver_or_reparse, installation), installation.schema
            )
        return self._frames.only(set(days_of(context.asset_partition_keys)))


class WarehouseIOManager(dg.ConfigurableIOManager):
    """Replaces or removes each date's facts in one transaction, and loads any table as a frame."""

    installation: dg.ResourceDependency[Installation]

    def handle_output(self, context: dg.OutputContext, obj: ByDate[Facts]) -> None:
        installation = self.installation
        if context.asset_key.to_user_string() != installation.schema.facts.name:
            raise dg.Failure("This IO manager writes FactEmployee only. Give the asset another.")
        with redact_errors():
            for day, snapshot in tracked(obj.snapshots.items(), "Loading dates"):
                should_write = commit_guard(installation, snapshot)
                facts = obj[day] if snapshot.files else None
                load = load_of(snapshot, facts, context.run_id)
                installation.warehouse.replace_date(load, facts, should_write)

    def load_input(self, context: dg.InputContext) -> pl.DataFrame:
        """A whole table or, of FactEmployee, the dates of the partitions that are asked for."""
        warehouse, name = self.installation.warehouse, context.asset_key.to_user_string()
        schema = warehouse.schema
        with redact_errors():
            if table := next((each for each in schema.star if each.name == name), None):
                keys = context.asset_partition_keys if context.has_asset_partitions else None
                return warehouse.read_star(table, None if keys is None else days_of(keys))
            if name not in (each.name for each in schema.feeds):
                assert context.upstream_output
                return _read_model(warehouse, context.upstream_output.definition_metadata)
            if (rows := warehouse.find_table(name)) is None:
                raise WarehouseError(f"The feed {name} has no table yet. Load one of its files.")
            return rows


def _read_model(warehouse: Warehouse, metadata: Mapping[str, Any]) -> pl.DataFrame:
    """A dbt model's table, which may have an alias or be restricted. Columns are in lower case."""
    schema, _, name = metadata["dagster/table_name"].rpartition(".")
    with warehouse:
        if (schema.lower(), name.lower()) in OwnTables(warehouse.database).unfinished():
            raise PlatformError(
                f"{schema}.{name} may be out of date or wrong, since the last build of your own "
                "models did not pass. `hr-platform load` says why, and tries again."
            )
        if not (table := read_tables(warehouse.database, schema).get(name.lower())):
            raise WarehouseError(
                f"There is no {schema}.{name} yet. Run `hr-platform load`, without --no-marts."
            )
        return warehouse.database.query(f"SELECT * FROM {table}").rename(str.lower)
