"""Erasure, as part of the contract of every warehouse."""

from hr_platform.warehouse import catalog
from hr_platform_tests.erasure.planted import DETAILS, LEFT, REPORT, staff
from hr_platform_tests.loading.without_dagster import erase, install, load
from hr_platform_tests.roster import as_csv

FEEDS = {"Contact": {"folder": "contact", "mode": "append", "person_column": "Who"}}


def test_the_details_leave_every_table_and_other_people_keep_theirs(backend):
    installation = install(feeds=FEEDS)
    by_name = {"Reports To Name": "Ysolde Quillfeather"}
    someone_else = REPORT | {
        "Reports To Name": "Last1, First1",
        "Reports To Position ID": "AAA000001",
    }
    load(
        installation,
        {
            "Staff_20250131.csv": as_csv(staff(others={9: by_name, 10: someone_else})),
            "Staff_20250228.csv": as_csv(staff(LEFT)),
            "contact/a.csv": f"Who,Phone\nA7,{DETAILS[5]}\nA1,kept\n".encode(),
        },
    )

    outcome = erase(installation, "A7")

    with installation.warehouse as warehouse:
        tables = catalog.read_tables(warehouse.database)
        rows = {name: warehouse.database.query(f"SELECT * FROM {t}") for name, t in tables.items()}
    text = "".join(frame.write_csv() for frame in rows.values())
    assert [detail for detail in DETAILS if detail in text] == []
    assert (outcome.fact_rows, outcome.feed_rows) == (2, 1)
    assert (rows["factemployee"].height, rows["contact"].height) == (20, 1)
    assert (text.count("Last8"), text.count("Last1, First1"), text.count("AAA000007")) == (2, 1, 4)
