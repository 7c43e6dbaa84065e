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
# What follows a reason. A macro may have put values in the statement, and a pivot in column names.
_TAIL = re.compile(r"\n\s*(LINE \d+:|compiled code at|dsn\s+=>)|Candidate bindings")
_QUOTED_WORD = re.compile(r"""(?<=["'.])\w+(?=[\w.]*["'])""")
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


def run_failure(message: str, files: ModelFiles, compiled: Path) -> str:
    """Why a model or a test could not run. Of an error that may quote a value, only its kind."""
    heading, _, detail = (each.strip() for each in message.strip().partition("\n"))
    if heading.startswith("Compilation Error") or _ABOUT_THE_SQL.match(detail):
        return _shortened(_without_values(_TAIL.split(detail)[0], files))
    kind = _KIND.match(detail) or _KIND.match(heading)
    return (
        f"{kind[0] if kind else 'An error'}. The rest is withheld, since it may quote personal "
        f"data. To see it, run its SQL in {compiled}."
    )


def _without_values(reason: str, files: ModelFiles) -> str:
    """Mask each quoted word that the user did not write, since a macro may have read it."""
    written = set(re.findall(r"\w+", " ".join(files.in_project().values()).lower()))
    return _QUOTED_WORD.sub(lambda word: word[0] if word[0].lower() in written else "***", reason)


def _shortened(text: str) -> str:
    return textwrap.shorten(text, _LONGEST_REASON)
