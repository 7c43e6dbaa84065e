"""The Dagster instance under HR_HOME, which the command line, the sensor and the UI share."""

import shutil
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from dotenv import load_dotenv
from filelock import FileLock

from hr_platform.defs.run_logs import blob_run_logs
from hr_platform.errors import UsageError
from hr_platform.settings import Settings

HEADER = (
    "# hr-platform sets telemetry, storage and compute_logs from its own settings.\n"
    "# Other keys, such as run_launcher, are yours to change.\n"
)
DEFAULTS = {
    "nux": {"enabled": False},
    "run_queue": {"dequeue_interval_seconds": 1},
    "run_monitoring": {"enabled": True, "max_runtime_seconds": 6 * 3600},
    # The sensor ticks every few seconds, and nearly always has nothing to do.
    "retention": {"sensor": {"purge_after_days": {"skipped": 1}}},
}


def instance_folder(settings: Settings) -> Path:
    return settings.make_home() / "dagster"


def open_instance(settings: Settings) -> dg.DagsterInstance:
    folder = instance_folder(settings)
    # dagster.yaml names the variables that hold its secrets, and Dagster looks nowhere else.
    load_dotenv(".env", encoding="utf-8-sig")
    # Processes that create an instance at once, or are killed at it, leave it broken for good.
    with FileLock(settings.home / "dagster.lock"):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _configure(draft, settings)
            _open(draft, settings).dispose()
            draft.rename(folder)
        _configure(folder, settings)
        return _open(folder, settings)


def _open(folder: Path, settings: Settings) -> dg.DagsterInstance:
    event_log = {
        "module": "hr_platform.defs.event_log",
        "class": "KeptOpenEventLog",
        "config": {"base_dir": str(folder / "history" / "runs")},
    }
    overrides = {} if settings.dagster_postgres_url else {"event_log_storage": event_log}
    return dg.DagsterInstance.local_temp(str(folder), overrides)


def _configure(folder: Path, settings: Settings) -> None:
    file = folder / "dagster.yaml"
    before = yaml.safe_load(file.read_text(encoding="utf-8")) if file.exists() else {}
    after: dict[str, Any] = DEFAULTS | (before or {})
    after["telemetry"] = {"enabled": False}
    # Capturing output in local files costs each run two more processes, and events say the same.
    after["compute_logs"] = blob_run_logs() or {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
    after.pop("storage", None)
    if settings.dagster_postgres_url:
        _require_postgres()
        after["storage"] = {"postgres": {"postgres_url": {"env": "HR_DAGSTER_POSTGRES_URL"}}}
    if after != before:
        draft = file.with_suffix(".draft")
        draft.write_text(HEADER + yaml.safe_dump(after), encoding="utf-8")
        draft.replace(file)


def _require_postgres() -> None:
    try:
        import dagster_postgres  # noqa: F401
    except ImportError:
        raise UsageError(
            'HR_DAGSTER_POSTGRES_URL needs the postgres extra: pip install ".[postgres]"'
        ) from None
