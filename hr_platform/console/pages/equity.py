"""Pay and representation, from the restricted attributes."""

from collections.abc import Callable
from functools import partial

import polars as pl
from starlette.responses import Response

from hr_platform.console.pages.explore import label_of, open_to
from hr_platform.console.view import View, parse_month
from hr_platform.console.visit import Visit
from hr_platform.marts.cuts import Cut
from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.pay import FEWEST_OF_A_SEX, base_pay, representation
from hr_platform.marts.queries import PublishedMarts

_GROUPS = ("department_code", "business_unit", "location_code", "job_title", "tenure_band")
_TRAITS = ("gender", "ethnicity", "age_band")


def pay(visit: Visit) -> Response:
    def page(marts: PublishedMarts) -> Response:
        if not (visit.restricted and RESTRICTED_MART in marts.names):
            return visit.render("pay", month=None)
        months = visit.calendar(marts)["month_start"].to_list()
        month = parse_month(visit.text("month"), months, months[-1])
        by = visit.text("by") if visit.text("by") in _GROUPS else _GROUPS[0]

        def answer(question: Callable[..., pl.DataFrame], *attributes: str) -> pl.DataFrame:
            ask = partial(question, marts, Cut(month, month, attributes))
            return visit.cached_until_erasure("answers", marts, (question, month, attributes), ask)

        whole, groups = answer(base_pay), answer(base_pay, by)
        paged, allowed = visit.paged(groups.height), open_to(visit, marts)
        return visit.render(
            "pay",
            month=month,
            months=months,
            by=by,
            choices=_GROUPS,
            fewest=FEWEST_OF_A_SEX,
            whole=whole.to_dicts(),
            headcount=answer(representation)["closing_headcount"].sum(),
            groups=[(label_of(row, by), row) for row in groups[paged.rows].to_dicts()],
            paged=paged,
            view=View("closing_headcount", month, month),
            traits={
                each: answer(representation, each).rows() for each in _TRAITS if each in allowed
            },
        )

    response = visit.ask(page)
    visit.record("view pay and representation")
    return response
