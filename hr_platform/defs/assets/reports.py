"""The report in the lake: the newest page, and the first one of each complete month."""

from collections.abc import Iterator
from contextlib import suppress

import dagster as dg

from hr_platform.defs.runs import redact_errors
from hr_platform.ingest.completeness import why_incomplete
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.store import TakenError
from hr_platform.marts.queries import GoldReader

STALE_MARTS = "The marts are behind the facts. The job refresh_marts builds them, and the report."


@dg.asset(
    deps=["published_marts"],
    group_name="report",
    kinds={"html"},
    description="One HTML page for the newest complete month, without names or IDs, in the "
    "lake's reports folder. It is never made from a part of the dates. Each complete month's "
    "first page is kept in the folder monthly, and never replaced.",
    output_required=False,
)
def workforce_report(
    context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
) -> Iterator[dg.MaterializeResult]:
    from hr_platform.report.figures import Setting, gather_figures
    from hr_platform.report.page import render_page
    from hr_platform.report.settled import with_settled_reasons

    lake, warehouse = installation.lake, installation.warehouse
    folder, path = lake.settings.reports_folder, lake.report
    with redact_errors():
        plan, stored = current_plan(installation), set(warehouse.snapshot_dates())
        if reason := why_incomplete(plan, stored) or (plan.stale_marts and STALE_MARTS):
            context.log.warning(f"No report was written, and the last one stays. {reason}")
            return
        if not stored:
            lake.store.delete(path)
            return
        setting = Setting.of(lake, installation.config.metrics)
        figures = GoldReader(lake).ask(lambda marts: gather_figures(marts, setting=setting))
        page = render_page(with_settled_reasons(figures, lake)).encode()
        # It is kept first, so that a kill cannot leave a page that was shown and is not kept.
        if figures.is_complete:
            with suppress(TakenError):
                lake.store.write(f"{folder}/monthly/{figures.month:%Y-%m}.html", page)
        lake.store.write(path, page, replace=True)
    address = dg.MetadataValue.path(lake.store.url(path))
    yield dg.MaterializeResult(
        metadata={"month": f"{figures.month:%Y-%m}", "page": address, **figures.headline}
    )
