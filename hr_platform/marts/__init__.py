"""Prepares the dbt project that turns snapshots into workforce figures."""
