"""Alerts through Apprise, and always in the log. They name files, and never people."""

import logging
from collections import Counter
from datetime import datetime, timedelta

from pydantic import BaseModel

from hr_platform.errors import first_few
from hr_platform.ingest.status import FileStatus
from hr_platform.lake.dates import snapshots_by_date
from hr_platform.lake.lake import Lake
from hr_platform.settings import Settings

log = logging.getLogger(__name__)

# Held files are always listed; a year's backfill need not fill the message with the rest.
MOST_ROUTINE_LINES = 50
AFTER_A_HOLD = (
    "A held file changes no table. Send a corrected one. Or load it anyway with "
    "`hr-platform release`, or put it aside with `hr-platform withdraw`."
)


class Notification(BaseModel):
    """What became of one file. It waits in the lake's outbox until an alert has carried it."""

    name: str
    state: str
    detail: str


def send_alert(settings: Settings, title: str, body: str, *, is_problem: bool) -> bool:
    """Log an alert and send it. Returns False if no channel took it, which fails nothing else."""
    log.log(logging.WARNING if is_problem else logging.INFO, "%s\n%s", title, body)
    if settings.alert_urls is None:
        return True
    import apprise

    # Its debug lines hold the addresses, passwords included.
    logging.getLogger("apprise").disabled = True
    channels = apprise.Apprise(settings.alert_urls.get_secret_value())
    delivered = [
        channel.notify(
            title=f"hr-platform: {title}",
            body=body,
            body_format=apprise.NotifyFormat.TEXT,
            notify_type=apprise.NotifyType.WARNING if is_problem else apprise.NotifyType.SUCCESS,
        )
        for channel in map(apprise.Apprise, channels)
    ]
    if not delivered or not all(delivered):
        log.warning("An alert could not be delivered. Check HR_ALERT_URLS and that service.")
    # Trying again for one dead channel would flood the others.
    return any(delivered)


def queue_notification(lake: Lake, status: FileStatus) -> None:
    """Put a file's outcome in the outbox. Queuing the same outcome twice keeps one."""
    receipt = status.receipt
    details = [status.reason or receipt.summary]
    if receipt.contents and receipt.contents.changes and status.state in ("loaded", "held"):
        details.append(str(receipt.contents.changes))
    note = Notification(name=receipt.name, state=status.state, detail="\n  ".join(details))
    path = lake.record_path(f"outbox/{receipt.id}-{status.state}")
    lake.store.write(path, note.model_dump_json().encode(), replace=True)


def send_notifications(lake: Lake) -> None:
    """Send the whole outbox as one alert. If no channel takes it, it waits for the next try."""
    entries = sorted(lake.store.files(lake.record_path("outbox")), key=lambda each: each.modified)
    if not entries:
        return
    notes = [Notification.model_validate_json(lake.store.read(each.path)) for each in entries]
    counts = Counter(each.state for each in notes)
    outcome = ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
    title = f"{len(notes)} {'file' if len(notes) == 1 else 'files'} found: {outcome}"
    if send_alert(lake.settings, title, _body(notes), is_problem="held" in counts):
        for entry in entries:
            lake.store.delete(entry.path)


def _body(notes: list[Notification]) -> str:
    """A line for each held file, and for the first of the others."""
    held = sum(each.state == "held" for each in notes)
    held_first = sorted(notes, key=lambda each: each.state != "held")
    lines = [f"{each.name}: {each.state}, {each.detail}" for each in held_first]
    body = first_few(lines, held + MOST_ROUTINE_LINES, "\n")
    if len(notes) > held + MOST_ROUTINE_LINES:
        body += "; see `hr-platform status`"
    return f"{body}\n\n{AFTER_A_HOLD}" if held else body


def alert_late_parts(lake: Lake) -> None:
    """Alert once for each date that still awaits a part a day after its first."""
    for day, snapshot in snapshots_by_date(lake.exports.ledger.read().values()).items():
        if not snapshot.awaited:
            continue
        first = min(each.snapshot_time or datetime.max for each in snapshot.files)
        told = lake.record_path(f"late/{day}")
        if datetime.now() - first < timedelta(days=1) or lake.store.stat(told):
            continue
        body = (
            f"{day} is not loaded, since it has no accepted file of {', '.join(snapshot.awaited)}. "
            f"Send it, or load the date without it: `hr-platform release {snapshot.files[0].id} "
            "--reason TEXT`."
        )
        if send_alert(lake.settings, f"a part of {day} is late", body, is_problem=True):
            lake.store.write(told, b"alerted", replace=True)
