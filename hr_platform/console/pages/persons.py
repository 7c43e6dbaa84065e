"""People: the search, one person's history, their records, and their erasure."""

from typing import Any

import polars as pl
from starlette.exceptions import HTTPException
from starlette.responses import Response

from hr_platform.console.pages.deliveries import start
from hr_platform.console.pages.explore import open_to
from hr_platform.console.tasks import Task
from hr_platform.console.visit import PAGE_ROWS, Visit
from hr_platform.console.wording import BEHIND
from hr_platform.errors import UsageError
from hr_platform.lake.dates import winners
from hr_platform.lists.directory import search
from hr_platform.lists.timeline import last_details, timeline
from hr_platform.marts.cuts import NAMED
from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.queries import PublishedMarts
from hr_platform.operations.access_request import as_sheets, records_of

_MANAGER = "manager_person_id"
_LONGEST_SEARCH = 200


def search_form(visit: Visit) -> Response:
    return visit.ask(lambda _: visit.render("people", text="", found=None))


def find(visit: Visit) -> Response:
    text = visit.text("text")[:_LONGEST_SEARCH]
    found = search(visit.ask(visit.directory), text)
    first = found.head(PAGE_ROWS).select("name", "person_id", "job_title", "department", "standing")
    visit.record("search", people=first["person_id"].to_list())
    return visit.render("people", text=text, found=first, total=found.height)


def person(visit: Visit) -> Response:
    def about(marts: PublishedMarts) -> dict[str, Any]:
        who = _chosen(visit, marts)
        restricted = RESTRICTED_MART in marts.names and who["standing"] != "Erased"
        rows = last_details(marts, who["person_id"], restricted=restricted)
        columns = [
            f"{NAMED[each]}_name" if f"{NAMED.get(each)}_name" in rows.columns else each
            for each in (*open_to(visit, marts), "closing_fte", "closing_annual_pay")
        ]
        last = rows.row(0, named=True) if rows.height else {}
        details = {each: last[each] for each in columns if last.get(each) not in (None, "", "UNDF")}
        changes = timeline(marts, who["person_id"])
        managers = changes.filter(what=_MANAGER)
        names = visit.names(marts, [details.get(_MANAGER), *managers["before"], *managers["after"]])
        return {"who": who, "details": details, "changes": changes.to_dicts(), "names": names}

    found = visit.ask(about)
    visit.record("view person", person=found["who"]["person_id"])
    in_force = winners(visit.console.lake.exports.ledger.read().values())
    files = {day: each.files[0].id for day, each in in_force.items() if len(each.files) == 1}
    return visit.render("person", files=files, **found)


def records(visit: Visit) -> Response:
    restricted = visit.is_administrator
    sheets = visit.ask(
        lambda marts: records_of(
            visit.installation, marts, _chosen(visit, marts)["person_id"], restricted=restricted
        )
    )
    visit.record("download records", person=visit.text("id"), restricted=restricted)
    if visit.is_behind:
        sheets["About"] = sheets["About"].with_columns(Warning=pl.lit(BEHIND))
    return visit.download(as_sheets(sheets), "access-request")


def preview_erasure(visit: Visit) -> Response:
    who = visit.ask(lambda marts: _chosen(visit, marts))["person_id"]
    task = Task(action="preview", by=visit.by, subject=who, title=f"Preview of erasing {who}")
    return start(visit, task, person=who)


def erase(visit: Visit) -> Response:
    preview = visit.console.tasks.find(visit.text("preview"))
    if not (preview and preview.action == "preview" and preview.is_finished) or preview.failures:
        raise UsageError("Nothing was erased. Preview the erasure first, from the person's page.")
    who = preview.subject
    if visit.text("confirm").upper() != who.upper():
        raise UsageError(f"Nothing was erased. To confirm, type {who}.")
    task = Task(action="erase", by=visit.by, subject=who, title=f"Erasure of {who}")
    return start(visit, task, person=who)


def _chosen(visit: Visit, marts: PublishedMarts) -> dict[str, Any]:
    found = visit.look_up(marts, [visit.text("id")])
    if found.is_empty():
        raise HTTPException(404, "Nobody has that ID. Search for them in People.")
    return found.row(0, named=True)
