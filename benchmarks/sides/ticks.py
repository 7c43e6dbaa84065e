"""Prints the median seconds of an idle sensor tick, for the installation in this folder."""

import statistics
import time

import dagster as dg

from hr_platform.defs.instance import open_instance
from hr_platform.defs.jobs import core_definitions
from hr_platform.defs.sensors import data_lake_sensor
from hr_platform.installation import Installation

installation = Installation.from_settings()
sensor = data_lake_sensor(core_definitions(installation.schema), 1)
seconds, cursor = [], None
with open_instance(installation.settings) as instance:
    for _ in range(200):
        started = time.perf_counter()
        result = sensor(dg.build_sensor_context(instance=instance, cursor=cursor))
        seconds.append(time.perf_counter() - started)
        cursor = result.cursor
        assert "Nothing is ready" in result.skip_reason.skip_message
print(statistics.median(seconds))
