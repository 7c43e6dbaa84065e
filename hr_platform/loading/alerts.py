"""Alerts through Apprise, and always in the log. They name files, and never people."""

import logging
from collections import Counter

from hr_platform.lake.outbox import News, Outbox
from hr_platform.loading.installation import Installation
from hr_platform.settings import Settings

log = logging.getLogger(__name__)

# Held files are always listed; a year's backfill need not fill the message with the rest.
MOST_ROUTINE_LINES = 50
AFTER_A_HOLD = (
    "A held file changes no table. Send a corrected one. An export can also be loaded anyway with "
    "`hr-platform release`, or put aside with `hr-platform withdraw`."
)


def send_alert(settings: Settings, title: str, body: str, *, is_problem: bool) -> bool:
    """False if no channel took it, which fails nothing else."""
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


def announce_batch(installation: Installation) -> None:
    """One message for all files since the last. Undelivered news waits for the next try."""
    outbox = Outbox(installation.lake)
    unsent = outbox.unsent()
    if not unsent:
        return
    news = list(unsent.values())
    counts = Counter(item.state for item in news)
    outcome = ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
    title = f"{len(news)} {'file' if len(news) == 1 else 'files'} found: {outcome}"
    if send_alert(installation.settings, title, _body(news), is_problem="held" in counts):
        for key in unsent:
            outbox.mark_sent(key)


def _body(news: list[News]) -> str:
    held = [item for item in news if item.state == "held"]
    routine = [item for item in news if item.state != "held"]
    lines = [
        f"{item.name}: {item.state}, {item.detail}" for item in held + routine[:MOST_ROUTINE_LINES]
    ]
    if len(routine) > MOST_ROUTINE_LINES:
        lines.append(f"and {len(routine) - MOST_ROUTINE_LINES} more; see `hr-platform status`")
    if held:
        lines.append(f"\n{AFTER_A_HOLD}")
    return "\n".join(lines)
