"""Fabric's own dialect, unchanged, on a connection that records its T-SQL.

Each statement is then respelt just enough for PostgreSQL to answer it.
"""

import io
import re

import polars as pl

from hr_platform.lake.local import LocalStore
from hr_platform.warehouse.dialects.fabric import Fabric
from hr_platform_tests.warehouse.stand_in import StandIn

RESPELLINGS = [
    (
        r"IF SCHEMA_ID\('\w+'\) IS NULL EXEC\('CREATE SCHEMA (.+)'\)",
        r"CREATE SCHEMA IF NOT EXISTS \1",
    ),
    (r"\[(\w+)\]", r'"\1"'),
    (r"OPENJSON\(\?\) WITH ", "json_to_recordset(CAST(? AS json)) AS incoming"),
    (r"\bdatetime2\b", "timestamp"),
    (r"\bbit\b", "boolean"),
    (r"varchar\(max\)", "text"),
    (r" COLLATE \w+", ""),
]


class RemoteStore(LocalStore):
    """A local folder that gives its files an Azure address."""

    def __init__(self, root, address):
        super().__init__(root)
        self.address = address

    def url(self, path):
        return f"{self.address}/{path}"


class RecordedFabric(Fabric):
    def __init__(self, settings, staging):
        super().__init__(settings, staging)
        # The text and the parameters of each statement, and whether a transaction was open.
        self.sent = []
        self.copied = []

    def open_connection(self):
        return _Recording(StandIn.open_connection(self), self)

    def execute(self, sql, parameters=()):
        if not (copy := re.match(r"COPY INTO \[(\w+)\]\.\[(\w+)\] FROM '[^']+/([^']+)'", sql)):
            return super().execute(sql, parameters)
        self.sent.append((sql, (), not self.connection.autocommit))
        self.copied.append(self.staging.read(f"staging/{copy[3]}"))
        table = f'"{copy[1]}"."{copy[2]}"'
        self.connection.real.execute(
            f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, ?::json)",
            pl.read_parquet(io.BytesIO(self.copied[-1])).write_json(),
        )
        return None


class _Recording:
    """Wraps a pyodbc connection, or one of its cursors."""

    def __init__(self, real, dialect):
        vars(self).update(real=real, dialect=dialect)

    def __getattr__(self, name):
        return getattr(self.real, name)

    def __setattr__(self, name, value):
        setattr(self.real, name, value)

    def cursor(self):
        return _Recording(self.real.cursor(), self.dialect)

    def execute(self, sql, *parameters):
        self.dialect.sent.append((sql, parameters, not self.dialect.connection.autocommit))
        if sql == Fabric.columns_sql:
            sql = StandIn.columns_sql
        for pattern, respelt in RESPELLINGS:
            sql = re.sub(pattern, respelt, sql)
        return self.real.execute(sql, *parameters)
