"""The platform's own log, kept in a file."""

import logging
from pathlib import Path

from hr_platform.settings import Settings


def log_folder(settings: Settings) -> Path:
    folder = settings.make_home() / "logs"
    folder.mkdir(exist_ok=True)
    return folder


def start_log(settings: Settings) -> None:
    handler = logging.FileHandler(
        log_folder(settings) / "hr-platform.log", encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    # A full disk must not print a traceback for each line that it loses.
    logging.raiseExceptions = False
    log = logging.getLogger("hr_platform")
    for earlier in [each for each in log.handlers if isinstance(each, logging.FileHandler)]:
        log.removeHandler(earlier)
        earlier.close()
    log.addHandler(handler)
    log.setLevel(settings.log_level)
    log.propagate = False
