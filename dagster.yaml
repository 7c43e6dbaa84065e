# Read by a plain `dagster dev`. `hr-platform ui` keeps its own under HR_HOME.
telemetry:
  enabled: false
nux:
  enabled: false
