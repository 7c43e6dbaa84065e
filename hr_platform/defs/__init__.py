"""Dagster's assets, checks, IO managers, sensors and jobs."""
