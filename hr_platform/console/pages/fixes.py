"""To fix: the records to correct in ADP."""

import polars as pl
from starlette.responses import Response

from hr_platform.console.visit import Visit
from hr_platform.console.wording import title
from hr_platform.lists.kinds import ListKind
from hr_platform.lists.selection import list_people
from hr_platform.marts.cuts import Cut
from hr_platform.marts.queries import PublishedMarts


def fixes(visit: Visit) -> Response:
    def page(marts: PublishedMarts) -> Response:
        rows = _fix_list(visit, marts)
        paged = visit.paged(rows.height)
        rows = visit.named(marts, rows[paged.rows])
        visit.record("view fix list", people=rows["person_id"].to_list())
        groups = rows.partition_by("what_is_wrong", "what_to_do_in_adp", as_dict=True)
        return visit.render("fixes", groups=groups, paged=paged)

    return visit.ask(page)


def download(visit: Visit) -> Response:
    rows = visit.ask(lambda marts: visit.named(marts, _fix_list(visit, marts)))
    visit.record("download fix list", rows=rows.height, people=rows["person_id"].to_list())
    return visit.table_download(rows.rename(title), "To fix")


def _fix_list(visit: Visit, marts: PublishedMarts) -> pl.DataFrame:
    month = visit.calendar(marts)["month_start"][-1]
    return list_people(marts, ListKind.FIXES, Cut(month, month)).drop("month_start", "problem")
