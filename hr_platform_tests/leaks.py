"""Searches every byte of a folder for a detail, with compressed files opened."""

import gzip
import io
import zipfile

import duckdb
import polars as pl


def files_holding(folder, *details):
    assert folder.is_dir(), f"{folder} is missing, so a search of it would prove nothing"
    return [path for path in folder.rglob("*") if path.is_file() and _holds(path, details)]


def holds(content, *details):
    spellings = [each.encode(encoding) for each in details for encoding in ("utf-8", "utf-16-le")]
    return any(spelling in part for part in _opened(content) for spelling in spellings)


def _opened(content):
    yield content
    if content.startswith(b"PAR1"):
        yield repr(pl.read_parquet(content.rstrip()).rows()).encode()
    elif content.startswith(b"\x1f\x8b"):
        yield from _opened(gzip.decompress(content))
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            for name in package.namelist():
                yield from _opened(package.read(name))


def _holds(path, details):
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as connection:
            tables = connection.execute("SELECT schema_name, table_name FROM duckdb_tables()")
            for schema, table in tables.fetchall():
                rows = repr(connection.execute(f'FROM "{schema}"."{table}"').fetchall())
                if any(detail in rows for detail in details):
                    return True
    return holds(path.read_bytes(), *details)
