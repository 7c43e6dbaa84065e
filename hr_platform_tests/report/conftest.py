from decimal import Decimal

import pytest

from hr_platform_tests.marts.published import published
from hr_platform_tests.marts.snapshots import row
from hr_platform_tests.report.companies import FOR_REPORT, HOSTILE, figures_of, month_end


@pytest.fixture(scope="session")
def gold_of(marts_of, tmp_path_factory):
    def build(files):
        built = marts_of(files)
        tables = {name: built.read(name) for name in FOR_REPORT}
        return published(tmp_path_factory.mktemp("gold"), tables)

    return build


@pytest.fixture(scope="session")
def company(gold_of):
    """87 people at the end of 2024, with an export for each month's end up to July 2025.

    The first six of Sales report to BOSS, and the first two of Works to CHIEF.
    """
    staff = {
        "Sales": [
            *[{"manager": "P-BOSS"}] * 6,
            *[{"term": "05-15", "reason": "QUIT"}] * 6,
            *[{"term": "06-10", "reason": "FIRED"}] * 5,
            {"term": "06-20", "reason": "FIRED", "shown": 7},
            *[{}] * 21,
            *[{"hire": "01-10", "shown": 1}] * 3,
            *[{"hire": "02-10", "shown": 2}] * 2,
            *[{"hire": "04-01", "shown": 4}] * 2,
            *[{"hire": "05-20", "shown": 5}] * 4,
        ],
        "Works": [
            *[{"manager": "P-CHIEF"}] * 2,
            *[{"term": "04-15", "reason": "07"}] * 5,
            *[{"term": "04-15", "reason": "8"}] * 5,
            *[{}] * 15,
        ],
        HOSTILE: [{"fte": None}] * 2 + [{}] * 8,
        "Stores": [{}] * 6,
        "Legal": [{"term": "02-14", "reason": "FIRED"}, {}, {}],
    }
    leaders = [{"person": "BOSS", "title": "Head of Sales"}, {"person": "CHIEF"}]
    staff["Sales"] += leaders

    def export(month):
        for department, people in staff.items():
            for number, person in enumerate(people):
                values = {"person": f"{department}-{number}", "fte": Decimal("0.5")} | person
                is_shown = values.pop("shown", 0) <= month
                if not is_shown or values.get("term", "") > f"{month:02}-31":
                    values |= {"term": None, "reason": ""}
                if is_shown or "hire" not in values:
                    yield row(department=department, **values)

    return gold_of({month_end(month): list(export(month)) for month in range(8)})


@pytest.fixture(scope="session")
def june(company):
    return figures_of(company, month_end(6))


@pytest.fixture(scope="session")
def first_month(gold_of):
    """One export of three people, which cannot show who left."""
    return figures_of(gold_of({"03-14": [row(f"A{number}") for number in range(3)]}))
