"""Files: what became of each, uploads, and the decisions about one."""

import shutil
from contextlib import suppress
from pathlib import PureWindowsPath

import polars as pl
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from hr_platform.adp.pairs import VITAL_COLUMNS
from hr_platform.console.tasks import Action, Task
from hr_platform.console.visit import NoFigures, Visit
from hr_platform.errors import UsageError
from hr_platform.ingest.status import FileStatus, file_statuses
from hr_platform.ingest.views import plan_from_last_seen
from hr_platform.lake.dates import winners
from hr_platform.lake.lake import is_scratch
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.store import MissingError
from hr_platform.operations.held_rows import ids_on_lines
from hr_platform.readers.file_names import snapshot_time
from hr_platform.readers.limits import MAX_BYTES
from hr_platform.schema.tables import build_schema

TOO_LARGE = "That is past the limit of 2 GiB. Send fewer files at once, or export fewer columns."
_LONGEST_NAME_BYTES = 255
_WHO = ("AssociateID", "PositionID", "FirstName", "LastName")


def files(visit: Visit) -> Response:
    statuses = file_statuses(visit.console.lake, visit.config)
    statuses.sort(key=lambda each: (each.state == "held", each.day, each.receipt.arrived_at))
    paged = visit.paged(len(statuses))
    tasks = visit.console.tasks.newest(3)
    is_idle = all(each.is_finished for each in tasks)
    return visit.render(
        "files",
        has_work=statuses and is_idle and _has_work(visit),
        statuses=statuses[::-1][paged.rows],
        paged=paged,
        tasks=[e for e in tasks if visit.is_administrator or not e.is_erasure],
        limit=MAX_BYTES,
        too_large=TOO_LARGE,
    )


def upload(visit: Visit) -> Response:
    sent = [e for e in visit.form.getlist("files") if isinstance(e, UploadFile) and e.filename]
    names = [PureWindowsPath(each.filename or "").name for each in sent]
    if not sent:
        raise UsageError("No file was chosen. Choose one, and send it again.")
    for name in names:
        if not name or is_scratch(name) or "\0" in name or len(name.encode()) > _LONGEST_NAME_BYTES:
            raise UsageError("A file's name is too long, or that of a temporary file. Rename it.")
    task = Task(
        action="load",
        by=visit.by,
        title=f"Upload of {names[0] if len(names) == 1 else f'{len(names)} files'}",
        day=visit.day("date"),
        feed=visit.text("feed"),
    )
    if task.day and len(sent) > 1:
        raise UsageError("A date is for one file. Send them one by one, or leave it empty.")
    named = snapshot_time(names[0], visit.config.reading.name_pattern)
    if task.day and named and named.date() != task.day:
        raise UsageError(
            f"The file's name says {named.date()}, and the date box {task.day}. Empty the box or, "
            "if the name is wrong, rename the file."
        )
    for number, (name, each) in enumerate(zip(names, sent, strict=True)):
        folder = visit.console.tasks.uploads(task) / f"{number:04}"
        folder.mkdir(parents=True)
        with (folder / name).open("wb") as copy:
            shutil.copyfileobj(each.file, copy)
    return start(visit, task, files=len(sent))


def finish(visit: Visit) -> Response:
    """Do the work that waits, as for a file that was copied into the lake while no sensor runs."""
    if not _has_work(visit):
        raise UsageError("Nothing waits any more. The figures are up to date.")
    return start(visit, Task(action="load", by=visit.by, title="Loading all that waits"))


def file(visit: Visit) -> Response:
    status, statuses = _chosen(visit)
    receipt, headers = status.receipt, build_schema(visit.config).headers
    faults = _faults(visit, receipt, headers) if status.state == "held" else pl.DataFrame()
    paged = visit.paged(faults.height)
    if faults.height:
        visit.record("view rows at fault", file=receipt.id)
    in_force = winners(each.receipt for each in statuses)
    same_date = in_force.get(status.day) if receipt.snapshot_date else None
    return visit.render(
        "file",
        file=status,
        receipt=receipt,
        faults=faults[paged.rows],
        paged=paged,
        can_delete=_can_delete(visit, status),
        file_in_force=same_date.name if same_date else None,
        is_newest=all(day <= status.day for day in in_force),
        required_columns=[] if receipt.feed else [headers[name] for name in VITAL_COLUMNS],
    )


def release(visit: Visit) -> Response:
    return _decide(visit, "release", "Release")


def withdraw(visit: Visit) -> Response:
    return _decide(visit, "withdraw", "Withdrawal")


def delete(visit: Visit) -> Response:
    if not visit.text("confirm"):
        raise UsageError("Nothing was deleted. To confirm, tick the box.")
    return _decide(visit, "delete", "Deletion")


def start(visit: Visit, task: Task, **about: object) -> Response:
    """Log a task, queue it, and go to its page."""
    queued = visit.console.tasks.start(
        task, lambda: visit.record(task.action, task=task.id, **about)
    )
    return RedirectResponse(f"/tasks/{queued.id}", 303)


def _has_work(visit: Visit) -> bool:
    return bool(plan_from_last_seen(visit.console.lake, visit.config).steps)


def _can_delete(visit: Visit, status: FileStatus) -> bool:
    """A withdrawn file may be the only copy of some history, so that takes an administrator."""
    states = ("held", "withdrawn") if visit.is_administrator else ("held",)
    return status.state in states and bool(status.receipt.path)


def _decide(visit: Visit, action: Action, noun: str) -> Response:
    status = _chosen(visit)[0]
    receipt = status.receipt
    if not visit.text("reason"):
        raise UsageError("Give a reason: it is kept with the decision.")
    # As when the form is sent again after its task has ended.
    if status.state == "withdrawn" and (action == "withdraw" or not receipt.path):
        return RedirectResponse(f"/files/{receipt.id}", 303)
    if action == "delete" and not _can_delete(visit, status):
        raise UsageError(
            "Only a held file can be deleted or, by an administrator, a withdrawn one."
        )
    task = Task(
        action=action,
        by=visit.by,
        subject=receipt.id,
        title=f"{noun} of {receipt.name}",
        reason=visit.text("reason"),
        day=visit.day("date"),
        without=list(map(str, visit.form.getlist("without"))),
    )
    return start(visit, task, file=receipt.id)


def _chosen(visit: Visit) -> tuple[FileStatus, list[FileStatus]]:
    statuses = file_statuses(visit.console.lake, visit.config)
    for each in statuses:
        if each.receipt.id == visit.request.path_params["id"]:
            return each, statuses
    raise HTTPException(404, "That file is no longer here. Files lists those that are.")


def _faults(visit: Visit, receipt: Receipt, headers: dict[str, str]) -> pl.DataFrame:
    """The rows of a held file's error file: where, what is wrong, whose row, and the cell.

    A cell that has slid sideways can hold a salary. So if the file may have restricted columns,
    only whose row it is may be shown.
    """
    lake, rows = visit.console.lake, pl.DataFrame()
    with suppress(MissingError, KeyError):
        error_file = lake.areas(visit.config)[receipt.feed].error_file_of(receipt)
        rows = pl.read_csv(lake.store.read(error_file), infer_schema=False).drop_nulls("line")
    if rows.is_empty():
        return rows
    shown = {"Line": "line", "Column": "column", "Problem": "reason"}
    contents = receipt.contents
    may_be_restricted = visit.restricted or not contents or contents.offered_attributes
    if receipt.feed:
        return rows if visit.is_administrator else rows.select(**shown)
    has_cells = headers["PositionID"] in rows.columns
    if not has_cells or (may_be_restricted and not visit.is_administrator):
        return rows.select(**shown).hstack(_whose(visit, receipt, rows["line"].cast(pl.Int64)))
    cell = (pl.when(pl.col("column") == name).then(name) for name in rows.columns)
    whose = {headers[name]: headers[name] for name in _WHO if headers[name] in rows.columns}
    return rows.select(**shown, Value=pl.coalesce(cell), **whose)


def _whose(visit: Visit, receipt: Receipt, lines: pl.Series) -> pl.DataFrame:
    """Each line's Position ID, and its Associate ID and name where we have that person already."""
    ids, names = ids_on_lines(visit.console.lake, visit.config, receipt, lines), {}
    with suppress(NoFigures):
        names = visit.ask(lambda marts: visit.names(marts, ids["AssociateID"]))
    associate = pl.col("AssociateID")
    return ids.select(
        pl.col("PositionID").alias("Position ID"),
        pl.when(associate.is_in(list(names))).then(associate).alias("Associate ID"),
        Person=associate.replace_strict(names, default=None, return_dtype=pl.String),
    )
