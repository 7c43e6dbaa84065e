"""Tries the settings, the lake, the warehouse, dbt and the alerts, and changes no table."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from importlib.util import find_spec
from typing import Literal

import polars as pl

from hr_platform.errors import DriverError, PlatformError, WarehouseError
from hr_platform.ingest.alerts import send_alert
from hr_platform.ingest.views import view_lake
from hr_platform.installation import Installation, start_log
from hr_platform.lake.receipts import EXPORTS
from hr_platform.schema.tables import TEXT_LENGTH, Column, dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.layout import Layout, declared_tables, extra_columns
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


@dataclass(frozen=True)
class Finding:
    """What trying one thing showed."""

    subject: str
    # A warning, such as damage that the old script left, blocks no load.
    outcome: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


def check_installation(installation: Installation) -> Iterator[Finding]:
    """Try each part in turn, and yield each finding as soon as it is known."""
    settings = installation.settings
    start_log(settings)
    warehouse = installation.warehouse
    yield Finding("settings", "ok", f"{settings.lake} lake, {warehouse.dialect.title} warehouse.")
    yield _tried("lake", lambda: _try_lake(installation))
    yield from check_warehouse(warehouse)
    yield _tried("dbt", lambda: _try_adapter(installation))
    yield _tried("alerts", lambda: _try_alerts(installation))


def check_warehouse(warehouse: Warehouse) -> Iterator[Finding]:
    """Try a warehouse step by step. It stops at a failure that later steps would only repeat."""
    database, title = warehouse.database, warehouse.dialect.title
    patience, database.retry_seconds = database.retry_seconds, 0
    subject = "Warehouse sign-in"
    try:
        with warehouse:
            database.number("SELECT 1")
            yield Finding("Warehouse driver", "ok", f"The client for {title} is installed.")
            yield Finding(subject, "ok", f"Connected to {title}.")
            subject = "Warehouse tables"
            with warehouse.inspected() as layout:
                yield from _tables(layout, warehouse.dialect.schema)
            for damage in warehouse.find_damage():
                yield Finding(damage.kind, "warning", damage.found, damage.fix)
            subject = "Warehouse bulk load"
            _try_bulk_load(database, layout)
            yield Finding(subject, "ok", "Rows went into a scratch table and came back unchanged.")
    except PlatformError as error:
        detail, stop, fix = str(error).partition(". ")
        subject = "Warehouse driver" if isinstance(error, DriverError) else subject
        yield Finding(subject, "failed", detail + stop.strip(), _without_doctor(fix, subject))
    finally:
        database.retry_seconds = patience


def _tried(subject: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", attempt())
    except PlatformError as error:
        return Finding(subject, "failed", str(error))


def _try_lake(installation: Installation) -> str:
    """Pass one file through every folder, under a name that intake ignores."""
    lake, settings = installation.lake, installation.settings
    store, area = lake.store, lake.exports
    name = f"doctor-{uuid.uuid4().hex}.tmp"
    path = f"{area.unprocessed}/{name}"
    store.write(path, b"trial")
    try:
        store.read(path)
        for folder in (
            area.processed,
            area.held,
            settings.silver_folder,
            settings.receipts_folder,
            settings.staging_folder,
        ):
            store.move(path, f"{folder}/{name}")
            path = f"{folder}/{name}"
    finally:
        store.delete(path)
    unread = len(view_lake(lake, installation.config)[EXPORTS].legacy)
    return "Listed, wrote, read, moved and deleted a trial file." + (
        f" {unread} archived files have no receipt; `backfill` loads them." if unread else ""
    )


def _try_adapter(installation: Installation) -> str:
    adapter = installation.warehouse.dbt_output()[0]["type"]
    if find_spec(f"dbt.adapters.{adapter}") is None:
        raise PlatformError(f'Its {adapter} adapter is missing. Run: pip install ".[{adapter}]"')
    return f"Its {adapter} adapter is installed."


def _try_alerts(installation: Installation) -> str:
    if installation.settings.alert_urls is None:
        return "They go to the log only. HR_ALERT_URLS adds e-mail, Teams or Slack."
    if not send_alert(installation.settings, "a trial", "Alerts reach you.", is_problem=False):
        raise PlatformError("A trial was not delivered. Check HR_ALERT_URLS and that service.")
    return "A trial was delivered."


def _without_doctor(fix: str, subject: str) -> str:
    """A fix that does not send the reader back to the command that they are running."""
    if "hr-platform doctor" not in fix:
        return fix
    if subject == "Warehouse bulk load":
        return "Let the account create tables in HR_SCHEMA, and read the lake's staging folder."
    return "Let the account read the tables in HR_SCHEMA."


def _tables(layout: Layout, schema: str) -> Iterator[Finding]:
    taken_over = [name for name in layout.tables if name not in layout.ours]
    parts = [
        f"{len(layout.tables)} of {len(declared_tables(layout.schema))} tables exist in {schema}."
    ]
    if layout.missing:
        parts.append("The first load creates the rest.")
    if taken_over:
        parts.append(f"Used as they are: {', '.join(taken_over)}.")
    yield Finding("Warehouse tables", "ok", " ".join(parts))
    filled = [
        f"{table.name}.{column.name}"
        for table in declared_tables(layout.schema)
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
    sent = pl.DataFrame(_TRIAL_ROWS, dtypes_of(_TRIAL_COLUMNS), orient="row")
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
