"""PostgreSQL standing in for Fabric: Fabric's dialect, with only the SQL spelling changed.

`os.environ | variables(postgres)` points any hr-platform process at a database of its own.
"""

import io
import os
import re
from typing import ClassVar

import polars as pl

from hr_platform.errors import TransientError, UsageError
from hr_platform.warehouse.dialect import Dialect
from hr_platform.warehouse.dialects.fabric import Fabric
from hr_platform.warehouse.dialects.odbc import load_pyodbc

# A deadlock, and a session that the server ended.
TRANSIENT_STATES = ("40P01", "57P01")
# Fabric's settings must be complete, though nothing here signs in.
UNUSED_SIGN_IN = {
    "HR_FABRIC_SERVER": "127.0.0.1",
    "HR_FABRIC_DATABASE": "HR",
    "AZURE_TENANT_ID": "tenant",
    "AZURE_CLIENT_ID": "client",
    "AZURE_CLIENT_SECRET": "never-sent",
}


def variables(postgres, dialect="StandIn", database=None):
    return UNUSED_SIGN_IN | {
        "HR_WAREHOUSE": f"{__name__}:{dialect}",
        "HR_STAND_IN_ODBC": postgres.odbc(database or postgres.create_database()),
    }


class StandIn(Fabric):
    types: ClassVar = {**Fabric.types, "timestamp": "timestamp(6)", "boolean": "boolean"}
    exact_text = Dialect.exact_text
    quote = Dialect.quote
    create_schema_sql = Dialect.create_schema_sql
    columns_sql = """
        SELECT c.relname::text, a.attname::text, format_type(a.atttypid, NULL),
            CASE WHEN a.atttypmod < 0 THEN NULL
                WHEN a.atttypid = 'numeric'::regtype THEN (a.atttypmod - 4) >> 16
                ELSE a.atttypmod - 4 END AS size,
            NOT a.attnotnull AS nullable, a.atthasdef, a.attidentity <> '' AS identity
        FROM pg_attribute a
        JOIN pg_class c ON c.oid = a.attrelid
        JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = ? AND c.relkind IN ('r', 'v') AND a.attnum > 0 AND NOT a.attisdropped
        ORDER BY c.relname, a.attnum"""

    def open_connection(self):
        pyodbc = load_pyodbc()
        connection = pyodbc.connect(os.environ["HR_STAND_IN_ODBC"], autocommit=True)
        # The nearest thing to Fabric's snapshot isolation.
        connection.set_attr(pyodbc.SQL_ATTR_TXN_ISOLATION, pyodbc.SQL_TXN_REPEATABLE_READ)
        return connection

    def json_rows_sql(self, fields):
        types = {**self.types, "text": "text"}
        columns = ", ".join(f"{name} {types[column.kind]}" for name, column in fields.items())
        return f"json_to_recordset(CAST(? AS json)) AS incoming({columns})"

    def explain_state(self, state, text):
        if state in TRANSIENT_STATES:
            return TransientError(f"The stand-in gave up (SQLSTATE {state}). Try again.")
        return super().explain_state(state, text)

    def dbt_output(self):
        raise UsageError("The stand-in has no dbt adapter. Use --no-marts.")


class CopyingStandIn(StandIn):
    """Takes the COPY INTO path from any lake, and does what Fabric does with the statement."""

    def __init__(self, settings, staging):
        super().__init__(settings, staging)
        self.stages_first = True

    def _copy_source(self, folder):
        return folder

    def bulk_load(self, table, frames, scratch):
        self._target = table
        super().bulk_load(table, frames, scratch)

    def execute(self, sql, parameters=()):
        copy = re.fullmatch(r"COPY INTO \S+ FROM '(.+)' WITH \(FILE_TYPE = 'PARQUET'\)", sql)
        if not copy:
            return super().execute(sql, parameters)
        file = pl.read_parquet(io.BytesIO(self.staging.read(copy[1])))
        # A column whose name differs in any way stays NULL.
        matched = [c.name for c in self._target.columns.values() if c.name in file.columns]
        return self.insert_as_json(self._target, [file.select(matched)])
