"""Turns dbt's errors about the user's models into messages that name the file and quote no cell."""

import re
import textwrap
from pathlib import Path

from hr_platform.extend.model_files import ModelFiles
from hr_platform.marts.building import parse_event

_LONGEST_REASON = 600
# Errors that arise before any row is read: DuckDB's, and the others' SQLSTATE class 42.
_ABOUT_THE_SQL = re.compile(
    r"(Parser|Binder|Catalog) Error|\('42\w{3}'|\d+ \(42\w{3}\)|\(\s*message.*\bcode\s+=>\s+42",
    re.DOTALL,
)
_KIND = re.compile(r"[A-Za-z ]{1,30} Error")
# What follows a reason: the statement, which a macro may have filled with values, or the session.
_TAIL = re.compile(r"\n\s*(LINE \d+:|compiled code at|dsn\s+=>)")
# A path in the user's project.
_FILE = re.compile(r"(?<=\()(models|macros|tests)[/\\][^)]+")
_OUR_MODEL = re.compile(r"model\.dbt_hr\.(\w+) \([^)]+\)")


def parse_failure(output: str, files: ModelFiles) -> str:
    """Why `dbt parse` failed. It reads no table, so all that it says can be quoted."""
    events = [each["info"] for each in map(parse_event, output.splitlines())]
    errors = [each["msg"] for each in events if each.get("level", "error") == "error"]
    said = next((each for each in errors if each.startswith("Encountered")), " ".join(errors))
    reason = _shortened(said.removeprefix("Encountered an error:"))
    reason = _OUR_MODEL.sub(r"the platform's mart \1", reason)
    reason = _FILE.sub(lambda found: str(files.original(found[0])), reason)
    return f"dbt cannot read {files.folder}: {reason}"


def run_failure(message: str, compiled: Path) -> str:
    """Why a model or a test could not run. Of an error that may quote a value, only its kind."""
    heading, _, detail = (each.strip() for each in message.strip().partition("\n"))
    if heading.startswith("Compilation Error") or _ABOUT_THE_SQL.match(detail):
        return _shortened(_TAIL.split(detail)[0])
    kind = _KIND.match(detail) or _KIND.match(heading)
    return (
        f"{kind[0] if kind else 'An error'}. The rest is withheld, since it may quote personal "
        f"data. To see it, run its SQL in {compiled}."
    )


def _shortened(text: str) -> str:
    return textwrap.shorten(text, _LONGEST_REASON)
