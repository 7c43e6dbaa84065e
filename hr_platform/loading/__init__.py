"""The way of a file, from the lake to the warehouse, without Dagster."""
