"""What Dagster loads."""

import dagster as dg

from hr_platform import environment
from hr_platform.defs.assets.dbt import marts_definitions
from hr_platform.defs.jobs import core_definitions
from hr_platform.defs.schedules import sftp_definitions
from hr_platform.defs.sensors import data_lake_sensor, sensor_interval, silence_sensor
from hr_platform.installation import Installation


def _definitions() -> dg.Definitions:
    environment.restore_shell_settings()
    installation = Installation.from_settings()
    work = dg.Definitions.merge(
        core_definitions(installation.schema), marts_definitions(installation)
    )
    interval = sensor_interval(installation.settings, installation.config.sensor)
    sensors = [data_lake_sensor(work, interval), silence_sensor]
    return dg.Definitions.merge(work, dg.Definitions(sensors=sensors), sftp_definitions())


defs = _definitions()
