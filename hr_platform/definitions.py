"""What Dagster loads."""

import json
import os

import dagster as dg

from hr_platform.defs.core import core_definitions
from hr_platform.defs.marts import marts_definitions
from hr_platform.defs.sensors import data_lake_sensor, silence_sensor
from hr_platform.loading.installation import Installation
from hr_platform.settings import SHELL_VARIABLES


def _definitions() -> dg.Definitions:
    os.environ.update(json.loads(os.environ.get(SHELL_VARIABLES, "{}")))
    installation = Installation.load()
    work = dg.Definitions.merge(
        core_definitions(Installation.load), marts_definitions(installation)
    )
    sensors = [data_lake_sensor(work, installation.config.sensor.interval_seconds), silence_sensor]
    return dg.Definitions.merge(work, dg.Definitions(sensors=sensors))


defs = _definitions()
