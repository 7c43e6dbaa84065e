"""Searches every byte of a folder for a detail, with compressed files opened."""

import io
import zipfile

import duckdb
import polars as pl


def files_holding(folder, detail):
    return [path for path in folder.rglob("*") if path.is_file() and _holds(path, detail)]


def holds(content, detail):
    parts = [content]
    if content.startswith(b"PAR1"):
        parts.append(repr(pl.read_parquet(content).rows()).encode())
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            parts += [package.read(name) for name in package.namelist()]
    spellings = [detail.encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    return any(spelling in part for part in parts for spelling in spellings)


def _holds(path, detail):
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as connection:
            tables = connection.execute("SELECT schema_name, table_name FROM duckdb_tables()")
            for schema, table in tables.fetchall():
                if detail in repr(connection.execute(f'FROM "{schema}"."{table}"').fetchall()):
                    return True
    return holds(path.read_bytes(), detail)
