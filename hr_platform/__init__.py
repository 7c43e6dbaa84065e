"""ADP employee exports in, a star schema and workforce figures out."""

import os

__version__ = "0.1.0"

# Libraries read these when they are imported, so they are set before anything else loads.
os.environ.update(
    DAGSTER_DISABLE_TELEMETRY="true",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    EXASOL_TELEMETRY_DISABLE="1",
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true",
)
