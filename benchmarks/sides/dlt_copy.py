"""dlt's fastest way into DuckDB. It only copies text. Arguments: work folder, file."""

import os
import sys
from pathlib import Path

folder, file = map(Path, sys.argv[1:])
os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", DLT_DATA_DIR=str(folder))

import dlt  # noqa: E402
from dlt.sources.filesystem import filesystem, read_csv_duckdb  # noqa: E402

destination = dlt.destinations.duckdb(
    dlt.destinations.impl.duckdb.configuration.DuckDbCredentials(
        str(folder / "copy.duckdb"), global_config={"autoinstall_known_extensions": False}
    )
)
rows = filesystem(str(file.parent), file.name) | read_csv_duckdb(
    chunk_size=100_000, use_pyarrow=True, all_varchar=True
)
pipeline = dlt.pipeline("copying", str(folder), destination=destination, dataset_name="hr")
pipeline.run(rows.with_name("employees"), loader_file_format="parquet")
