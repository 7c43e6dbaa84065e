"""ADP employee exports in, a star schema and workforce figures out."""

from hr_platform import environment

__version__ = "0.2.0"

environment.apply(environment.NO_TELEMETRY)
