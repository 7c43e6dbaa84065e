"""One fetch: wait for the server's new files to settle, take them, and alert about failures."""

import json
import logging
from dataclasses import dataclass, field
from datetime import datetime
from time import sleep

from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_exponential,
)

from hr_platform import progress
from hr_platform.config import Config
from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest.alerts import send_alert
from hr_platform.ingest.sftp.address import SftpSettings
from hr_platform.ingest.sftp.connection import (
    Connection,
    RefusedError,
    RemoteFile,
    UnreachableError,
    connect,
)
from hr_platform.ingest.sftp.fetched import not_yet_fetched, place, remember, time_of
from hr_platform.installation import start_log
from hr_platform.lake.lake import Lake
from hr_platform.readers.limits import UnreadableFile, check_size

log = logging.getLogger(__name__)

TRIES, TRYING_SECONDS = 3, 120
# A file that changes during each of these waits is left for the next fetch.
MOST_WAITS = 6
# The record of the failures that were alerted since fetching last worked.
ALERTED = "fetch-failures"
# An outage is one failure, however its symptoms change.
_OUTAGE = "unreachable"


@dataclass
class Fetch:
    """What one fetch did."""

    # Each new file's snapshot time, by its path in the lake.
    taken: dict[str, datetime] = field(default_factory=dict)
    # The names of the files that are still being written.
    unsettled: list[str] = field(default_factory=list)
    failures: list[PlatformError] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        lines = [
            f"Fetched {path}, as of {time:%Y-%m-%d %H:%M}" for path, time in self.taken.items()
        ]
        lines += [f"{name} is still being written. Fetch again later." for name in self.unsettled]
        return lines if lines or self.failures else ["The server has nothing new."]

    def raise_failures(self) -> None:
        if self.failures:
            # Whatever stopped the fetch comes last, and decides the exit status.
            kind = UsageError if isinstance(self.failures[-1], UsageError) else PlatformError
            raise kind("\n".join(dict.fromkeys(map(str, self.failures))))


def fetch(lake: Lake, config: Config) -> Fetch:
    """Copy the server's new files into unprocessed/. It needs no lock, and opens no warehouse."""
    settings, result = SftpSettings.load(), Fetch()
    start_log(lake.settings)
    retrying = Retrying(
        retry=retry_if_exception_type(UnreachableError),
        stop=stop_after_attempt(TRIES) | stop_after_delay(TRYING_SECONDS),
        wait=wait_exponential(multiplier=2),
        before_sleep=lambda _: progress.notice("The connection failed. Trying again."),
        sleep=sleep,
        reraise=True,
    )
    try:
        for attempt in retrying:
            with attempt, connect(settings) as connection:
                _take_new_files(lake, config, connection, result)
    except PlatformError as error:
        result.failures.append(error)
    if settings.sftp_url:
        _alert_once(lake, result.failures)
    return result


def has_new_files(lake: Lake, patience: float) -> bool:
    """Whether a fetch would find a file. If not, earlier failures are over and are forgotten."""
    with connect(SftpSettings.load(), patience) as connection:
        if not_yet_fetched(lake, connection.files()):
            return True
    _alert_once(lake, [])
    return False


def _take_new_files(lake: Lake, config: Config, connection: Connection, result: Fetch) -> None:
    """Take each file that two listings show unchanged. The server's clock plays no part in that."""
    refused: set[RemoteFile] = set()
    new = not_yet_fetched(lake, connection.files())
    for _ in range(MOST_WAITS):
        if not new:
            break
        progress.advance("Waiting for new files to settle")
        sleep(config.sensor.settle_seconds)
        for file in sorted(not_yet_fetched(lake, new & connection.files())):
            try:
                _take(lake, config, connection, file, result)
            except RefusedError as error:
                refused.add(file)
                result.failures.append(error)
        new = not_yet_fetched(lake, connection.files()) - refused
    result.unsettled = [each.name for each in sorted(new)]


def _take(
    lake: Lake, config: Config, connection: Connection, file: RemoteFile, result: Fetch
) -> None:
    try:
        check_size(file.size)
    except UnreadableFile as error:
        # This version will never fit, and must not fail every later fetch.
        remember(lake, file)
        raise RefusedError(f"{file.name} was not fetched: {error}.") from None
    time = time_of(file, config)
    if (content := connection.download(file)) is None:
        return
    if path := place(lake, config, file.name, time, content):
        result.taken[path] = time
        log.info("%s was fetched from %s", path, connection.address.server)
    remember(lake, file)


def _alert_once(lake: Lake, failures: list[PlatformError]) -> None:
    """Alert about each failure that is new since fetching last worked."""
    path = lake.record_path(ALERTED)
    before = set(json.loads(lake.store.read(path))) if lake.store.stat(path) else set()
    messages = {
        _OUTAGE if isinstance(each, UnreachableError) else str(each): str(each) for each in failures
    }
    # While the server is down, nothing says that the other failures are over.
    alerted = before if _OUTAGE in messages else before & messages.keys()
    news = [message for cause, message in messages.items() if cause not in before]
    if news and send_alert(lake.settings, "fetching failed", "\n".join(news), is_problem=True):
        alerted = alerted | messages.keys()
    elif failures and not news:
        log.warning("Fetching failed again: %s", failures[-1])
    if alerted != before:
        lake.store.write(path, json.dumps(sorted(alerted)).encode(), replace=True)
