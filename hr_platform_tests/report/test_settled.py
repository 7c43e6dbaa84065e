from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from hr_platform.errors import PlatformError
from hr_platform.lake.lake import Lake
from hr_platform.lake.local import LocalStore
from hr_platform.report.page import render_page
from hr_platform.report.sections import build_tables
from hr_platform.report.settled import with_settled_reasons
from hr_platform.settings import Settings
from hr_platform_tests.report.companies import month_end


@pytest.fixture
def lake(tmp_path):
    return Lake(LocalStore(tmp_path), Settings(home=tmp_path))


def dismissing(figures, more):
    """As if the closing file had `more` dismissals, and none came late."""
    reasons = figures.company.reasons
    changed = pl.col("exits") + more * pl.col("reason_name").eq_missing("FIRED").cast(pl.Int64)
    reasons = replace(
        reasons,
        separations=reasons.separations.with_columns(changed),
        voluntary=reasons.voluntary.clear(),
        entered_late=0,
    )
    return replace(figures, company=replace(figures.company, reasons=reasons))


def shown(figures):
    return {row["label"]: row["exits"] for row in build_tables(figures)["reasons"].rows}


@pytest.mark.parametrize(
    ("more", "line"), [(1, "Entered after the quarter"), (-1, "Taken back since")]
)
def test_reasons_stay_as_first_shown(june, lake, more, line):
    assert with_settled_reasons(june, lake).advice == []

    later = with_settled_reasons(dismissing(june, more), lake)

    assert (shown(later)["FIRED"], shown(later)["Involuntary"], shown(later)[line]) == (5, 10, more)
    assert later.company.reasons.voluntary["voluntary_exits"].to_list() == [5, 6]
    assert "2025-06.reasons.json" in later.advice[0]
    assert line in render_page(later)


def test_figures_as_of_a_day_neither_settle_reasons_nor_take_them(june, lake):
    earlier = dismissing(replace(june, setting=replace(june.setting, as_of=month_end(7))), 1)
    with_settled_reasons(earlier, lake)
    assert shown(with_settled_reasons(june, lake))["FIRED"] == 5

    again = with_settled_reasons(earlier, lake)
    assert shown(again)["FIRED"] == 6
    assert "differ from those first shown" in again.advice[0]


@pytest.mark.parametrize("other", [3, 4, 5, 7, 8, 9])
def test_a_quarter_that_overlaps_one_of_an_earlier_fiscal_year_names_no_reason(june, lake, other):
    with_settled_reasons(replace(june, month=date(2025, other, 1)), lake)

    figures = with_settled_reasons(june, lake)

    if other in (3, 9):
        assert shown(figures)["FIRED"] == 5
    else:
        assert shown(figures) == {"Separations": 21, "Entered after the quarter": 1}
        assert not build_tables(figures).get("voluntary")
        assert f"2025-{other:02}.reasons.json" in figures.advice[0]
        assert not lake.store.stat("reports/monthly/2025-06.reasons.json")


def test_a_damaged_record_is_named(june, lake):
    lake.store.write("reports/monthly/2025-06.reasons.json", b"{")
    with pytest.raises(PlatformError, match=r"reasons\.json is damaged"):
        with_settled_reasons(june, lake)
