"""What `doctor` tries: the settings, the lake, the warehouse, dbt and the alerts."""

import uuid
from collections.abc import Callable, Iterator
from importlib.util import find_spec

from hr_platform.errors import PlatformError
from hr_platform.findings import Finding
from hr_platform.lake.lake import Lake
from hr_platform.loading.alerts import send_alert
from hr_platform.loading.installation import Installation
from hr_platform.loading.log_file import start_log
from hr_platform.warehouse.doctor import examine


def examine_installation(installation: Installation) -> Iterator[Finding]:
    settings = installation.settings
    start_log(settings)
    warehouse = installation.warehouse
    yield Finding("settings", "ok", f"{settings.lake} lake, {warehouse.dialect.title} warehouse.")
    yield _tried("lake", lambda: _try_lake(installation.lake))
    yield from examine(warehouse)
    yield _tried("dbt", lambda: _try_adapter(installation))
    yield _tried("alerts", lambda: _try_alerts(installation))


def _tried(subject: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", attempt())
    except PlatformError as error:
        return Finding(subject, "failed", str(error))


def _try_lake(lake: Lake) -> str:
    """One scratch file goes through every folder, under a name that intake ignores."""
    store = lake.store
    name = f"doctor-{uuid.uuid4().hex}.tmp"
    path = f"{lake.unprocessed}/{name}"
    store.write(path, b"trial")
    try:
        store.read(path)
        for folder in (lake.processed, lake.held, lake.silver, lake.receipts, lake.staging):
            store.move(path, f"{folder}/{name}")
            path = f"{folder}/{name}"
    finally:
        store.delete(path)
    unjudged = len(lake.inherited_files())
    return "Listed, wrote, read, moved and deleted a trial file." + (
        f" {unjudged} archived files have no receipt; `backfill` judges them." if unjudged else ""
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
