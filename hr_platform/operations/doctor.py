"""Tries each connection and permission that a load needs, and changes no real table."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from hr_platform.errors import DriverError, PlatformError
from hr_platform.ingest.alerts import send_alert
from hr_platform.ingest.sftp.connection import try_sign_in
from hr_platform.ingest.views import view_lake
from hr_platform.installation import Installation, start_log
from hr_platform.lake.receipts import EXPORTS
from hr_platform.marts.trial_model import DbtConnectionError, DbtModelError, build_trial_model
from hr_platform.warehouse import catalog
from hr_platform.warehouse.layout import Layout, declared_tables, extra_columns
from hr_platform.warehouse.trials import LoadTrial, trial_schema
from hr_platform.warehouse.warehouse import Warehouse

# The fix for a failure whose own message names none.
_WRITE = "Let the account insert, update and delete in HR_SCHEMA."
_FIXES = {
    "Warehouse sign-in": "Check the warehouse's variables in .env.",
    "Warehouse tables": "Let the account read the tables in HR_SCHEMA.",
    "Warehouse bulk load": "Let the account create HR_SCHEMA and tables in it, and read the "
    "lake's staging folder.",
    "Warehouse small insert": _WRITE,
    "Warehouse rollback": _WRITE,
    "Warehouse commit": _WRITE,
    "Warehouse rights": _WRITE,
    "Restricted schema": "Let the account create the restricted schema and tables in it, and read "
    "the staging folder inside the lake's restricted folder. docs/attributes.md has the grants.",
    "Warehouse clean-up": "Let the account drop the tables and schemas that it creates.",
    "dbt model": "Let the account create the marts' schema, and create and rename tables in it.",
}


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
    yield Finding("Settings", "ok", f"{settings.lake} lake, {warehouse.dialect.title} warehouse.")
    yield _tried("Lake", lambda: _try_lake(installation))
    yield _tried("SFTP", try_sign_in)
    is_usable = True
    for finding in check_warehouse(warehouse):
        is_usable &= finding.outcome != "failed"
        yield finding
    yield (adapter := _tried("dbt", lambda: _try_adapter(installation)))
    if is_usable and adapter.outcome == "ok":
        yield from check_dbt(warehouse)
    yield _tried("Alerts", lambda: _try_alerts(installation))


def check_warehouse(warehouse: Warehouse) -> Iterator[Finding]:
    """Try a warehouse step by step. It stops at a failure that later steps would only repeat."""
    title = warehouse.dialect.title
    subject = "Warehouse sign-in"
    try:
        with _without_retries(warehouse), ExitStack() as cleanup:
            warehouse.database.number("SELECT 1")
            yield Finding("Warehouse driver", "ok", f"The client for {title} is installed.")
            yield Finding(subject, "ok", f"Connected to {title}.")
            subject = "Warehouse tables"
            with warehouse.inspected() as layout:
                yield from _tables(layout, warehouse.dialect.schema)
            for damage in warehouse.find_damage():
                yield Finding(damage.kind, "warning", damage.found, damage.fix)
            trial = LoadTrial(layout, cleanup)
            steps = {
                "Warehouse bulk load": trial.bulk_load,
                "Warehouse small insert": trial.small_insert,
                "Warehouse rollback": trial.rollback,
                "Warehouse commit": trial.commit,
            } | ({"Warehouse rights": trial.rights} if layout.tables else {})
            if any(each.restricted for each in warehouse.schema.attributes):
                steps["Restricted schema"] = trial.restricted_schema
            for name, step in steps.items():
                yield (finding := _tried(name, step))
                if finding.outcome == "failed":
                    break
            subject = "Warehouse clean-up"
    except PlatformError as error:
        yield _failed("Warehouse driver" if isinstance(error, DriverError) else subject, error)


def check_dbt(warehouse: Warehouse) -> Iterator[Finding]:
    """Have dbt sign in and build one model beside the marts, then read that and drop it."""
    database, dialect = warehouse.database, warehouse.dialect
    name = f"trial_{uuid.uuid4().hex[:12]}"
    connected = Finding("dbt sign-in", "ok", f"dbt connected to {dialect.title}.")
    try:
        with _without_retries(warehouse), trial_schema(database, dialect.marts_schema):
            # dbt is another process, and DuckDB admits one at a time.
            database.close()
            try:
                build_trial_model(dialect.settings.make_home(), name, *warehouse.dbt_output())
                built = warehouse.find_table(name)
            finally:
                # A build that fails can leave the table under a longer name.
                for found, table in catalog.read_tables(database).items():
                    if found.startswith(name):
                        database.define(f"DROP TABLE {table}")
    except DbtConnectionError as error:
        yield Finding("dbt sign-in", "failed", str(error), dialect.dbt_advice)
    except DbtModelError as error:
        yield connected
        yield Finding("dbt model", "failed", str(error), _FIXES["dbt model"])
    except PlatformError as error:
        yield _failed("dbt model", error)
    else:
        yield connected
        if built is not None and built.height == 1:
            yield Finding("dbt model", "ok", "It built a small table, which is dropped again.")
        else:
            fix = "Unset any DBT_ variables of your own, and check HR_SCHEMA's letter case."
            yield Finding("dbt model", "failed", "The table that dbt built cannot be found.", fix)


@contextmanager
def _without_retries(warehouse: Warehouse) -> Iterator[None]:
    """A connection whose failures are reported at once."""
    database = warehouse.database
    patience, database.retry_seconds = database.retry_seconds, 0
    try:
        with warehouse:
            yield
    finally:
        database.retry_seconds = patience


def _tried(subject: str, attempt: Callable[[], str]) -> Finding:
    """The finding of an attempt, which says what it showed or raises a PlatformError."""
    try:
        return Finding(subject, "ok", attempt())
    except PlatformError as error:
        return _failed(subject, error)


def _failed(subject: str, error: PlatformError) -> Finding:
    """Split a message into its first sentence and its fix. Advice to run doctor is replaced."""
    detail, stop, fix = str(error).partition(". ")
    if not fix or "hr-platform doctor" in fix:
        fix = _FIXES.get(subject, fix)
    return Finding(subject, "failed", detail + stop.strip(), fix)


def _try_lake(installation: Installation) -> str:
    """Pass one file through every folder, under a name that intake ignores."""
    lake, settings = installation.lake, installation.settings
    store, area = lake.store, lake.exports
    name = f"doctor-{uuid.uuid4().hex}.tmp"
    path = f"{area.unprocessed}/{name}"
    is_restricted = any(each.restricted for each in installation.schema.attributes)
    store.write(path, b"trial")
    try:
        store.read(path)
        for folder in (
            area.processed,
            area.held,
            settings.silver_folder,
            settings.receipts_folder,
            settings.staging_folder,
            *([lake.restricted_silver] if is_restricted else []),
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
