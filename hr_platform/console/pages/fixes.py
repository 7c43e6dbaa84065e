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
    rows = _fix_list(visit)
    paged = visit.paged(rows.height)
    visit.record("view fix list", people=rows[paged.rows]["person_id"].to_list())
    groups = rows[paged.rows].partition_by("what_is_wrong", "what_to_do_in_adp", as_dict=True)
    return visit.render("fixes", groups=groups, paged=paged)


def download(visit: Visit) -> Response:
    rows = _fix_list(visit)
    visit.record("download fix list", rows=rows.height, people=rows["person_id"].to_list())
    return visit.table_download(rows.rename(title), "To fix")


def _fix_list(visit: Visit) -> pl.DataFrame:
    def listed(marts: PublishedMarts) -> pl.DataFrame:
        month = visit.calendar(marts)["month_start"][-1]
        return visit.named(marts, list_people(marts, ListKind.FIXES, Cut(month, month)))

    return visit.ask(listed).drop("month_start", "problem")
