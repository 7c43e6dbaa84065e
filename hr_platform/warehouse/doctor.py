"""Trying a warehouse step by step. No table of the star is created or changed."""

from collections.abc import Iterator
from datetime import date, datetime

import polars as pl

from hr_platform.errors import PlatformError
from hr_platform.findings import Finding
from hr_platform.star.schemas import schema_of
from hr_platform.star.tables import TEXT_LENGTH, Column
from hr_platform.warehouse import catalog
from hr_platform.warehouse.damage import find_damage
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.errors import DriverError, WarehouseError
from hr_platform.warehouse.layout import TABLES, Layout, extra_columns, inspect
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.warehouse import Warehouse

_TRIAL_COLUMNS = (
    Column("TrialID", "integer"),
    Column("TrialText"),
    Column("TrialDate", "date"),
    Column("TrialTime", "timestamp"),
    Column("TrialFlag", "boolean"),
)
_TRIAL_ROWS = [
    (1, 'Zoë 李 "O\'Neil", 007', date(1969, 7, 20), datetime(2025, 3, 31, 6, 0, 1), True),
    (2, "é" * TEXT_LENGTH, None, None, False),
]


def examine(warehouse: Warehouse) -> Iterator[Finding]:
    """Stops at a failure that the later steps would only repeat."""
    database, title = warehouse.database, warehouse.dialect.title
    patience, database.retry_seconds = database.retry_seconds, 0
    subject = "Warehouse sign-in"
    try:
        with warehouse:
            database.number("SELECT 1")
            yield Finding("Warehouse driver", "ok", f"The client for {title} is installed.")
            yield Finding(subject, "ok", f"Connected to {title}.")
            subject = "Warehouse tables"
            layout = inspect(database)
            yield from _tables(layout, warehouse.dialect.schema)
            yield from find_damage(database, layout)
            subject = "Warehouse bulk load"
            _try_bulk_load(database, layout)
            yield Finding(subject, "ok", "Rows went into a scratch table and came back unchanged.")
    except PlatformError as error:
        detail, stop, fix = str(error).partition(". ")
        subject = "Warehouse driver" if isinstance(error, DriverError) else subject
        yield Finding(subject, "failed", detail + stop.strip(), _without_doctor(fix, subject))
    finally:
        database.retry_seconds = patience


def _without_doctor(fix: str, subject: str) -> str:
    if "hr-platform doctor" not in fix:
        return fix
    if subject == "Warehouse bulk load":
        return "Let the account create tables in HR_SCHEMA, and read the lake's staging folder."
    return "Let the account read the tables in HR_SCHEMA."


def _tables(layout: Layout, schema: str) -> Iterator[Finding]:
    taken_over = [name for name in layout.tables if name not in layout.ours]
    parts = [f"{len(layout.tables)} of {len(TABLES)} tables exist in {schema}."]
    if layout.missing:
        parts.append("The first load creates the rest.")
    if taken_over:
        parts.append(f"Used as they are: {', '.join(taken_over)}.")
    yield Finding("Warehouse tables", "ok", " ".join(parts))
    filled = [
        f"{table.name}.{column.name}"
        for table in TABLES
        if table in layout
        for column in extra_columns(table, layout[table])
    ]
    if filled:
        yield Finding(
            "Extra NOT NULL columns",
            "warning",
            f"New rows get blank, 0, false or 1900-01-01 in {', '.join(filled)}.",
            "If your reports read these columns, fill them in after a load.",
        )


def _try_bulk_load(database: Database, layout: Layout) -> None:
    if not layout.tables:
        catalog.create_schema(database)
    sent = pl.DataFrame(_TRIAL_ROWS, schema_of(_TRIAL_COLUMNS), orient="row")
    with staged(database, _TRIAL_COLUMNS, lambda: [sent], required=["TrialID"]) as table:
        stored = database.query(
            f"SELECT {table.listed(sent.columns)} FROM {table} ORDER BY {table['TrialID']}",
            {column.name: column.kind for column in _TRIAL_COLUMNS},
        )
    if changed := [c.kind for c in _TRIAL_COLUMNS if not stored[c.name].equals(sent[c.name])]:
        raise WarehouseError(
            f"Values of type {', '.join(changed)} came back changed. "
            "Do not load until this passes; check that the database stores text as UTF-8."
        )
