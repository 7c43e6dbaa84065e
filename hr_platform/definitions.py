"""What Dagster loads."""

import dagster as dg

from hr_platform import environment
from hr_platform.defs.assets.dbt import marts_definitions
from hr_platform.defs.assets.own_models import with_own_models
from hr_platform.defs.jobs import core_definitions
from hr_platform.defs.own_definitions import with_own_definitions
from hr_platform.defs.schedules import sftp_definitions
from hr_platform.defs.sensors import data_lake_sensor, sensor_interval, silence_sensor
from hr_platform.installation import Installation


def _definitions() -> dg.Definitions:
    environment.restore_shell_settings()
    installation = Installation.from_settings()
    work = dg.Definitions.merge(
        core_definitions(installation.schema), marts_definitions(installation)
    )
    work = with_own_models(work, installation)
    interval = sensor_interval(installation.settings, installation.config.sensor)
    sensors = [data_lake_sensor(work, interval), silence_sensor]
    ours = dg.Definitions.merge(work, dg.Definitions(sensors=sensors), sftp_definitions())
    return with_own_definitions(ours, installation)


defs = _definitions()
