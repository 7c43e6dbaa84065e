"""Stands in for Dagster's daemon, on a clock of its own. Requested runs really run."""

import dagster as dg

from hr_platform.defs import sensors
from hr_platform.defs.jobs import core_definitions
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation


@dg.op
def mark_as_built(installation: dg.ResourceParam[Installation]):
    """Leaves the record that dbt would. The tests of the real daemon run dbt itself."""
    load_id, mark = current_plan(installation).stale_marts
    installation.warehouse.database.execute(
        "CREATE SCHEMA IF NOT EXISTS warehouse.hr_marts; CREATE OR REPLACE TABLE "
        f"warehouse.hr_marts.mart_refresh AS SELECT {load_id} AS last_load_id, "
        f"'{mark}' AS built_with"
    )


@dg.job
def refresh_marts():
    mark_as_built()


class Daemon:
    def __init__(self, instance, monkeypatch):
        self.instance = instance
        self.now = 0
        self.cursor = None
        self.definitions = dg.Definitions.merge(
            core_definitions(Installation.from_settings().schema),
            dg.Definitions(jobs=[refresh_marts]),
        )
        self.sensor = sensors.data_lake_sensor(self.definitions, 1)
        monkeypatch.setattr(sensors, "time", lambda: self.now)

    def tick(self, after=0):
        """The jobs that were requested."""
        self.now += after
        result = self.sensor(dg.build_sensor_context(self.instance, self.cursor))
        self.cursor = result.cursor
        for request in result.run_requests or []:
            self.run(request.job_name, request.run_config, tags=request.tags)
        return [request.job_name for request in result.run_requests or []]

    def run(self, job, config=None, **options):
        return self.definitions.resolve_job_def(job).execute_in_process(
            config, instance=self.instance, raise_on_error=False, **options
        )

    def work(self):
        return [job for _ in range(5) for job in self.tick(after=10)]
