"""The marts: running the dbt project, publishing its tables as gold, and querying those."""
