"""The lease that admits one refresh of the marts at a time, across machines."""

import logging
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from time import monotonic, sleep, time

from hr_platform import progress
from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import digest_of
from hr_platform.lake.store import ChangedError, LakeError, MissingError, TakenError
from hr_platform.settings import Settings

log = logging.getLogger(__name__)

RENEW_SECONDS = 15.0
# A holder that cannot renew stops well before others take over.
GIVE_UP_SECONDS = 80.0
# A waiter counts these on its own clock, so the machines' clocks need not agree.
EXPIRY_SECONDS = 120.0
POLL_SECONDS = 2.0


class LeaseLostError(PlatformError):
    """Another machine may be refreshing the marts by now."""


class Lease:
    """A file in the lake that names its holder, who keeps rewriting it by compare-and-swap."""

    def __init__(self, lake: Lake) -> None:
        self._store = lake.store
        self._path = lake.record_path("marts-lease")
        self._machine = _machine_id(lake.settings)
        self._holder = f"{self._machine} {uuid.uuid4().hex}"
        self._renewed_at = 0.0
        self.is_lost = False
        self.has_waited = False

    def acquire(self) -> None:
        """Wait until the lease is free or has expired, and take it."""
        seen, seen_at = None, monotonic()
        while True:
            with suppress(ChangedError, MissingError, TakenError):
                version, holder = self._read()
                has_expired = version == seen and monotonic() - seen_at > EXPIRY_SECONDS
                # We have this machine's writer lock, so an earlier holder here is dead.
                if version is None or has_expired or holder.startswith(self._machine):
                    return self._write(version)
                if not self.has_waited:
                    self.has_waited = True
                    progress.notice("Waiting for another machine to finish with the marts.")
                if version != seen:
                    seen, seen_at = version, monotonic()
                sleep(POLL_SECONDS)

    def check(self) -> None:
        """Raise if the lease may be another's. This does not ask the lake, so it cannot hang."""
        self.is_lost = self.is_lost or time() - self._renewed_at > GIVE_UP_SECONDS
        if self.is_lost:
            raise LeaseLostError(
                "This refresh of the marts lost its lease to another machine, or could not renew "
                "it in the lake. Nothing was published; the loads stand. `hr-platform load` tries "
                "again."
            )

    def confirm(self) -> None:
        """Raise unless the lake itself says that the lease is ours."""
        self._own_version()
        self.check()

    def renew_until(self, done: Event) -> None:
        while not done.wait(RENEW_SECONDS) and not self.is_lost:
            try:
                if version := self._own_version():
                    self.check()
                    self._write(version)
            except PlatformError as error:
                log.warning("The lease on the marts could not be renewed: %s", error)

    def release(self) -> None:
        if version := self._own_version():
            self._store.delete(self._path, version)

    def _own_version(self) -> str | None:
        version, holder = self._read()
        if holder.startswith(self._holder):
            return version
        self.is_lost = True
        return None

    def _read(self) -> tuple[str | None, str]:
        # The version is read first. If the holder changes in between, a write under it fails.
        entry = self._store.stat(self._path)
        with suppress(MissingError):
            if entry:
                return entry.version, self._store.read(self._path).decode(errors="replace")
        return None, ""

    def _write(self, version: str | None) -> None:
        now = time()
        self._store.write(self._path, f"{self._holder} {now}".encode(), version=version)
        self._renewed_at = now


@contextmanager
def hold_lease(lake: Lake) -> Iterator[Lease]:
    """Hold the lease for a block. The caller must have this machine's writer lock."""
    lease, done = Lease(lake), Event()
    lease.acquire()
    heartbeat = Thread(target=lease.renew_until, args=[done], daemon=True)
    heartbeat.start()
    try:
        yield lease
    finally:
        done.set()
        heartbeat.join()
        try:
            lease.release()
            if lease.is_lost:
                # Two builds may have overlapped, so no table that dbt keeps can be trusted.
                Gold(lake).request_rebuild()
        except LakeError as error:
            log.warning("The lease on the marts is left to expire: %s", error)


def _machine_id(settings: Settings) -> str:
    """An ID for this HR_HOME and its writer lock. It includes the host, in case of a copy."""
    file = settings.make_home() / "machine-id"
    if not file.exists():
        file.write_text(uuid.uuid4().hex, encoding="utf-8")
    return digest_of(f"{socket.gethostname()} {file} {file.read_text(encoding='utf-8')}")
