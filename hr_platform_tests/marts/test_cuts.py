"""fct_person_month and the reporting lines against a simulation's truth.

They are compared for each person and all attributes at once, so every coarser cut agrees too.
"""

from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hr_platform_tests.marts.organisation import OPEN, RESTRICTED, Organisation

MEASURES = [
    *("opening_headcount", "hires", "rehires", "separations", "closing_headcount"),
    *("voluntary_exits", "promotions", "person_days", "closing_fte"),
]
PAY = ["pay_USD", "pay_CAD"]
AMOUNT = pl.Decimal(38, 6)


def true_rows(organisation):
    """The simulation's ledger, with a column for each attribute and measure."""
    totals = {}
    for month, person, truth, measure, amount in organisation.ledger():
        key = (month, person, *(truth[name] for name in OPEN + RESTRICTED))
        measures = totals.setdefault(key, dict.fromkeys(MEASURES + PAY, Decimal(0)))
        measures[measure] += amount
    rows = [(*key, *measures.values()) for key, measures in totals.items()]
    columns = ["month_start", "person_id", *OPEN, *RESTRICTED, *MEASURES, *PAY]
    return pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)


def assert_same_cut(found, truth, by, measures):
    one, other = (
        each.group_by("month_start", *by).agg(pl.col(measures).cast(AMOUNT).sum())
        for each in (found, truth)
    )
    assert_frame_equal(one, other, check_row_order=False, check_dtypes=False, check_exact=True)


def with_pay(restricted):
    return restricted.with_columns(
        pl.when(currency=each.removeprefix("pay_")).then("closing_annual_pay").alias(each)
        for each in PAY
    )


def assert_true_to_organisation(read, organisation):
    truth = true_rows(organisation)
    assert_same_cut(read("fct_person_month"), truth, ["person_id", *OPEN], MEASURES)
    restricted = with_pay(read("restricted_person_month"))
    assert_same_cut(restricted, truth, ["person_id", *OPEN, *RESTRICTED], MEASURES + PAY)
    assert sorted(read("bridge_reporting_line").rows()) == sorted(organisation.reporting_lines())


@pytest.fixture(scope="module", params=[1, 2, 3])
def simulated(request, marts_of):
    organisation = Organisation(request.param)
    return organisation, true_rows(organisation), marts_of(organisation.files)


def test_the_simulation_tells_every_story(simulated):
    organisation, truth, _ = simulated
    assert len(organisation.stories) == 12
    assert all(truth[name].sum() > 0 for name in MEASURES + PAY)
    assert max(depth for *_, depth in organisation.reporting_lines()) >= 4


def test_each_person_has_their_true_rows_and_leaders(simulated):
    organisation, _, marts = simulated
    assert_true_to_organisation(marts.read, organisation)
    rows = marts.read("fct_person_month")
    assert not rows.select("month_start", "person_id", *OPEN).is_duplicated().any()
