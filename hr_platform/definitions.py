"""What Dagster loads."""

import json
import os

import dagster as dg

from hr_platform.defs.core import core_definitions
from hr_platform.defs.marts import marts_definitions
from hr_platform.defs.sensors import data_lake_sensor, silence_sensor
from hr_platform.loading.installation import Installation
from hr_platform.settings import SHELL_VARIABLES

os.environ.update(json.loads(os.environ.get(SHELL_VARIABLES, "{}")))
_installation = Installation.load()
_work = dg.Definitions.merge(core_definitions(Installation.load), marts_definitions(_installation))
_sensors = [data_lake_sensor(_work, _installation.config.sensor.interval_seconds), silence_sensor]

defs = dg.Definitions.merge(_work, dg.Definitions(sensors=_sensors))
