"""Stands in for Dagster's daemon, on a clock of its own. Requested runs really run."""

import dagster as dg

from hr_platform.defs import sensors
from hr_platform.defs.jobs import core_definitions
from hr_platform.defs.partitions import snapshot_dates
from hr_platform.defs.runs import failure_of
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.marts.lease import Lease
from hr_platform.marts.manifest import Mart
from hr_platform.marts.publishing import publish
from hr_platform.warehouse.mart_tables import MartTables


@dg.op
def mark_as_built(
    installation: dg.ResourceParam[Installation], marts_lease: dg.ResourceParam[Lease]
):
    """Leaves and publishes the record that dbt would. The real daemon's tests run dbt itself."""
    load_id, mark = current_plan(installation).stale_marts
    installation.warehouse.database.execute(
        "CREATE SCHEMA IF NOT EXISTS warehouse.hr_marts; CREATE OR REPLACE TABLE "
        f"warehouse.hr_marts.mart_refresh AS SELECT {load_id} AS last_load_id, "
        f"'{mark}' AS built_with"
    )
    gold, marts = Gold(installation.lake), [Mart("mart_refresh", "hr_marts", "mart_refresh")]
    if rebuild := gold.rebuild_request():
        gold.finish_rebuild(rebuild)
    publish(installation.lake, marts_lease, MartTables(installation.warehouse), marts, mark)


@dg.job
def refresh_marts():
    mark_as_built()


class Daemon:
    def __init__(self, instance, monkeypatch):
        self.instance = instance
        self.now = 0
        self.cursor = None
        # Why the last tick failed, if it did.
        self.failure = None
        self.definitions = dg.Definitions.merge(
            core_definitions(Installation.from_settings().schema),
            dg.Definitions(jobs=[refresh_marts]),
        )
        self.sensor = sensors.data_lake_sensor(self.definitions, 1)
        monkeypatch.setattr(sensors, "time", lambda: self.now)

    def tick(self, after=0):
        """The jobs that were requested."""
        self.now += after
        try:
            result = self.sensor(dg.build_sensor_context(self.instance, self.cursor))
        except dg.Failure as failure:
            self.failure = failure.description
            return []
        self.cursor, self.failure = result.cursor, None
        for request in result.run_requests or []:
            self.run(request.job_name, request.run_config, tags=request.tags)
        return [request.job_name for request in result.run_requests or []]

    def run(self, job, config=None, **options):
        return self.definitions.resolve_job_def(job).execute_in_process(
            config, instance=self.instance, raise_on_error=False, **options
        )

    def work(self):
        return [job for _ in range(5) for job in self.tick(after=10)]

    def launch(self, job, **config):
        """Run an operator's job. Gives its status, its outcome and all that its op said."""
        result = self.run(job, {"ops": {job.partition("_")[0]: {"config": config}}})
        run = self.instance.get_run_by_id(result.run_id)
        said = [e.user_message for e in self.instance.all_logs(run.run_id) if not e.dagster_event]
        if not result.success:
            said.append(str(failure_of(self.instance, run.run_id)))
        return run.status.value, run.tags["outcome"], "\n".join(said)

    def backfill(self, first, last, *assets):
        """What the UI launches for a range of partitions, given as in 01-31."""
        tags = {
            "dagster/asset_partition_range_start": f"2025-{first}",
            "dagster/asset_partition_range_end": f"2025-{last}",
        }
        selection = list(map(dg.AssetKey, assets)) or None
        return self.run("load_snapshots", tags=tags, asset_selection=selection)


def colours(instance, asset="FactEmployee"):
    """Each partition as the UI shows it, as in {"01-31": "green"}."""
    keys = instance.get_dynamic_partitions("snapshot_date")
    found = instance.get_status_by_partition(dg.AssetKey(asset), keys, snapshot_dates) or {}
    names = {"MATERIALIZED": "green", "FAILED": "red", "IN_PROGRESS": "blue"}
    return {key[5:]: names[found[key].value] if found.get(key) else "grey" for key in keys}
