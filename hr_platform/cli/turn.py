"""Waiting for this machine's other writers."""

from filelock import AcquireReturnProxy, Timeout

from hr_platform.cli.terminal import say
from hr_platform.loading.installation import Installation


def our_turn(installation: Installation) -> AcquireReturnProxy:
    """A block in which this is the machine's one writer. Such blocks can be nested."""
    lock = installation.writer_lock
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        say("Waiting for another load on this machine to finish.")
        return lock.acquire()
