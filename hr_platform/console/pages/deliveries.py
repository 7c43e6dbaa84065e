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
        has_work=statuses
        and is_idle
        and plan_from_last_seen(visit.console.lake, visit.config).steps,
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
    for number, (name, each) in enumerate(zip(names, sent, strict=True)):
        folder = visit.console.tasks.uploads(task) / f"{number:04}"
        folder.mkdir(parents=True)
        with (folder / name).open("wb") as copy:
            shutil.copyfileobj(each.file, copy)
    return start(visit, task, files=len(sent))


def finish(visit: Visit) -> Response:
    """Without the sensor, nothing else loads a file that came another way."""
    if not plan_from_last_seen(visit.console.lake, visit.config).steps:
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
    rival = in_force.get(status.day) if receipt.snapshot_date else None
    return visit.render(
        "file",
        file=status,
        receipt=receipt,
        faults=faults[paged.rows],
        paged=paged,
        rival=rival.name if rival else None,
        is_newest=all(day <= status.day for day in in_force),
        vital=[] if receipt.feed else [headers[name] for name in VITAL_COLUMNS],
    )


def release(visit: Visit) -> Response:
    return _decide(visit, "release", "Release")


def withdraw(visit: Visit) -> Response:
    return _decide(visit, "withdraw", "Withdrawal")


def start(visit: Visit, task: Task, **about: object) -> Response:
    """Log a task, queue it, and go to its page."""
    visit.record(task.action, task=task.id, **about)
    visit.console.tasks.start(task)
    return RedirectResponse(f"/tasks/{task.id}", 303)


def _decide(visit: Visit, action: Action, noun: str) -> Response:
    receipt = _chosen(visit)[0].receipt
    if not visit.text("reason"):
        raise UsageError("Give a reason: it is kept with the decision.")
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
    only an administrator sees any of its cells.
    """
    lake, rows = visit.console.lake, pl.DataFrame()
    with suppress(MissingError, KeyError):
        error_file = lake.areas(visit.config)[receipt.feed].error_file_of(receipt)
        rows = pl.read_csv(lake.store.read(error_file), infer_schema=False).drop_nulls("line")
    if rows.is_empty():
        return rows
    shown = {"Line": "line", "Column": "column", "Problem": "reason"}
    has_secrets = visit.restricted or not receipt.contents or receipt.contents.offered_attributes
    if receipt.feed:
        return rows if visit.is_administrator else rows.select(**shown)
    if has_secrets and not visit.is_administrator:
        return rows.select(**shown, Person=_known_person(visit, rows, headers["AssociateID"]))
    cell = (pl.when(pl.col("column") == name).then(name) for name in rows.columns)
    whose = {headers[name]: headers[name] for name in _WHO if headers[name] in rows.columns}
    return rows.select(**shown, Value=pl.coalesce(cell), **whose)


def _known_person(visit: Visit, rows: pl.DataFrame, id_column: str) -> pl.Expr:
    """The name that we already have for a row's Associate ID."""
    with suppress(NoFigures, pl.exceptions.ColumnNotFoundError):
        ids = rows[id_column].to_list()
        names = visit.ask(lambda marts: visit.names(marts, ids))
        return pl.col(id_column).replace_strict(names, default=None, return_dtype=pl.String)
    return pl.lit(None, pl.String)
