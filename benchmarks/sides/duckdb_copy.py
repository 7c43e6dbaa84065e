"""The floor: DuckDB copies the files' text into a table. Arguments: database, file pattern."""

import sys

import duckdb

database, files = sys.argv[1:]
with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as connection:
    connection.execute("SET enable_progress_bar = false")
    connection.execute("CREATE TABLE copied AS FROM read_csv(?, all_varchar = true)", [files])
