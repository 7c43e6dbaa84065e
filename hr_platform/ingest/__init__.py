"""The lifecycle of a file: planning, validating, archiving and correcting, without Dagster."""
