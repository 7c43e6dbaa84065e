"""The outcome of one task, and the log of what people did."""

from datetime import UTC, datetime

from starlette.exceptions import HTTPException
from starlette.responses import Response

from hr_platform.console import activity
from hr_platform.console.visit import Visit


def task(visit: Visit) -> Response:
    found = visit.console.tasks.find(visit.request.path_params["id"])
    if not found:
        raise HTTPException(404, "That outcome is no longer kept. Files shows each file's state.")
    if found.is_erasure and not visit.is_administrator:
        raise HTTPException(403)
    return visit.render("task", task=found)


def log(visit: Visit) -> Response:
    lake, day = visit.console.lake, visit.day("day") or datetime.now(UTC).date()
    paths = activity.paths_on(lake, day)
    paged = visit.paged(len(paths))
    entries = [activity.read_entry(lake, each) for each in paths[paged.rows]]
    return visit.render("activity", day=day, entries=entries, paged=paged)
