"""The assets, in the order of a file's way: ingestion, the star schema, and dbt."""
