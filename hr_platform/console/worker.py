"""Carries out one of the console's tasks: python -m hr_platform.console.worker FOLDER ID"""

import logging
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hr_platform import progress
from hr_platform.console.tasks import FileResult, Task, TaskFolder
from hr_platform.errors import explain
from hr_platform.installation import Installation
from hr_platform.operations import loading
from hr_platform.operations.files import Delivery, Outcome

# How an erasure's report lists what is left, and how it then ends.
_NOT_CLEARED, _AGAIN = "\nNot cleared: ", "\nThen erase again, to check."
# The jobs' and the steps' names, in an analyst's words.
_STEPS = {
    "Intake files": "Checking the files",
    "Load snapshots": "Loading",
    "Preparing the marts": "Working out the figures",
    "Refresh marts": "Working out the figures",
}


@dataclass(frozen=True)
class _Progress:
    folder: TaskFolder
    task: Task

    def advance(self, task: str, done: int, total: int | None) -> None:
        self.notice(_STEPS.get(task, task))

    def notice(self, text: str) -> None:
        if text != self.task.step:
            self.task.step = text
            self.folder.save(self.task)


def carry_out(folder: TaskFolder, task: Task) -> None:
    progress.listener.set(_Progress(folder, task))
    progress.notice("Starting")
    try:
        installation = Installation.from_settings()
        _replace_in_log(_file_aliases(installation, folder, task))
        outcome = _operate(installation, folder, task)
    except Exception as error:
        task.failures = [explain(error)]
    else:
        task.files = [
            FileResult(
                id=(receipt := each.status.receipt).id,
                name=receipt.name,
                state=each.status.state,
                summary=receipt.summary if receipt.contents else "",
                reason=each.status.reason,
                notes=each.status.notes,
            )
            for each in outcome.files
        ]
        task.failures += dict.fromkeys(map(str, outcome.failures))
        if outcome.has_refreshed_marts:
            task.lines.append("The figures are up to date.")
    task.is_finished = True
    folder.save(task)


def _file_aliases(installation: Installation, folder: TaskFolder, task: Task) -> dict[str, str]:
    """What the log calls each file, by its name's stem. A file's name may hold a person's."""
    receipts = (one for area in installation.areas.values() for one in area.ledger.read().values())
    return {Path(each.name).stem: each.id for each in receipts} | {
        each.stem: f"upload-{task.id}-{each.parent.name}" for each in folder.uploaded_files(task)
    }


def _replace_in_log(aliases: Mapping[str, str]) -> None:
    """Replace some texts in all that the platform logs from this process."""
    if not aliases:
        return
    longest_first = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])")

    def make_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = logging.LogRecord(*arguments, **options)
        # Dagster makes records without a name.
        if record.name and record.name.startswith("hr_platform."):
            record.msg = pattern.sub(lambda found: aliases[found[0]], record.getMessage())
            record.args = ()
        return record

    logging.setLogRecordFactory(make_record)


def _operate(installation: Installation, folder: TaskFolder, task: Task) -> Outcome:
    match task.action:
        case "load":
            files = folder.uploaded_files(task)
            return loading.load(installation, Delivery(files, task.day, task.feed), by=task.by)
        case "release":
            return loading.release(
                installation, task.subject, task.reason, task.day, task.without, by=task.by
            )
        case "withdraw" | "delete":
            return loading.withdraw(
                installation, task.subject, task.reason, delete=task.action == "delete", by=task.by
            )
    # Someone without an Associate ID is erased by their Position ID.
    ids = [task.subject.removeprefix("position:")]
    report: object
    try:
        if task.action == "erase":
            report, outcome = loading.erase(installation, ids, by=task.by)
        else:
            report, outcome = loading.preview_erasure(installation, ids), Outcome()
    except loading.PartlyErased as partly:
        report, outcome = partly.report, partly.outcome
    done, *task.uncleared = str(report).removesuffix(_AGAIN).split(_NOT_CLEARED)
    task.lines = done.splitlines()
    return outcome


if __name__ == "__main__":
    tasks = TaskFolder(Path(sys.argv[1]))
    carry_out(tasks, tasks.read(sys.argv[2]))
