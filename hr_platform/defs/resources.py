"""The rules, the lake and the warehouse as resources, and the installation that they make up.

A field that a run's config leaves out comes from the settings. Secrets come only from there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from pydantic import Field

from hr_platform.config import Config
from hr_platform.defs.runs import finish_run, liveness_lock, redact_errors
from hr_platform.installation import Installation, load_rules, start_log, writer_lock
from hr_platform.lake.lake import Lake, open_lake
from hr_platform.marts.lease import Lease, hold_lease
from hr_platform.schema.tables import build_schema
from hr_platform.settings import Settings
from hr_platform.warehouse.warehouse import Warehouse, open_warehouse


class RulesResource(dg.ConfigurableResource):
    """The rules in hr.toml. Each run reads them afresh, so a change needs no restart."""

    path: str | None = Field(None, description="The file, in place of HR_CONFIG.")

    def create_resource(self, context: dg.InitResourceContext) -> Config:
        with redact_errors():
            settings = _settings(config=_path(self.path))
            return load_rules(open_lake(Settings.load()), settings.config)


class LakeResource(dg.ConfigurableResource):
    """The lake, with the files, their receipts and the silver layer."""

    path: str | None = Field(None, description="A local lake's folder, in place of HR_LAKE_PATH.")

    def create_resource(self, context: dg.InitResourceContext) -> Lake:
        with redact_errors():
            return open_lake(_settings(lake_path=_path(self.path)))


class WarehouseResource(dg.ConfigurableResource):
    """The warehouse. All of a run's steps share one connection, which opens at first use."""

    lake: dg.ResourceDependency[Lake]
    rules: dg.ResourceDependency[Config]
    dialect: str | None = Field(None, description="Its kind, in place of HR_WAREHOUSE.")
    schema_name: str | None = Field(None, description="The star's schema, in place of HR_SCHEMA.")

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Warehouse]:
        with redact_errors():
            settings = _settings(warehouse=self.dialect, schema_name=self.schema_name)
            warehouse = open_warehouse(settings, build_schema(self.rules), self.lake.store)
        with warehouse:
            yield warehouse


class InstallationResource(dg.ConfigurableResource):
    """The rules, lake and warehouse together. It takes the writer's lock, and sends the alerts."""

    rules: dg.ResourceDependency[Config]
    lake: dg.ResourceDependency[Lake]
    warehouse: dg.ResourceDependency[Warehouse]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Installation]:
        assert context.instance and context.run
        installation = Installation(self.rules, self.lake, self.warehouse)
        settings = installation.settings
        start_log(settings)
        # Dagster's pools do not hold back runs from the command line; this lock does.
        with liveness_lock(settings, context.run.run_id), writer_lock(settings):
            try:
                yield installation
            finally:
                finish_run(context.instance, context.run, installation)
                self.warehouse.database.close()


class LeaseResource(dg.ConfigurableResource):
    """The lease on the marts, held from before dbt starts until the run ends."""

    installation: dg.ResourceDependency[Installation]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Lease]:
        with redact_errors(), hold_lease(self.installation.lake) as lease:
            yield lease


def _settings(**given: object) -> Settings:
    overrides = {name: value for name, value in given.items() if value is not None}
    return Settings.load().model_copy(update=overrides)


def _path(text: str | None) -> Path | None:
    return Path(text).expanduser().absolute() if text else None
