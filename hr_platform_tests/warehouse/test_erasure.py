"""Erasure, as part of the contract of every warehouse."""

import re

from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform_tests.privacy.planted import DETAILS, FEED, LEFT, REPORT, staff


def noting(sent, method):
    """The method, which also notes each statement with its bound values."""

    def noted(database, *arguments):
        sent.append(repr(arguments))
        return method(database, *arguments)

    return noted


def test_the_details_leave_every_table_and_other_people_keep_theirs(warehouse, site, monkeypatch):
    site.configure(FEED)
    by_name = {"Reports To Name": "Ysolde Quillfeather"}
    someone_else = REPORT | {
        "Reports To Name": "Last1, First1",
        "Reports To Position ID": "AAA000001",
    }
    site.drop("a.csv", f"Who,Phone\nA7,{DETAILS[5]}\nA1,kept\n".encode(), "unprocessed/contact")
    site.load(
        site.export("0131", staff(others={9: by_name, 10: someone_else})),
        site.export("0228", staff(LEFT)),
    )

    sent = []
    for name in ("execute", "query"):
        monkeypatch.setattr(Database, name, noting(sent, getattr(Database, name)))

    output = site.change("erase", "A7", "--yes").output

    assert any("UPDATE" in each and "Stage_" in each.title() for each in sent)
    assert [each for each in sent if re.search(r"\bA7\b|AAA000007|Quillfeather", each)] == []
    with warehouse:
        tables = catalog.read_tables(warehouse.database)
        assert [name for name in tables if name.startswith("stage_")] == []
        rows = {name: warehouse.database.query(f"SELECT * FROM {t}") for name, t in tables.items()}
    text = "".join(frame.write_csv() for frame in rows.values())
    assert [detail for detail in DETAILS if detail in text] == []
    assert "in 2 rows of FactEmployee" in output
    assert "Rows of feeds: 1." in output
    assert (rows["factemployee"].height, rows["contact"].height) == (20, 1)
    assert (text.count("Last8"), text.count("Last1, First1"), text.count("AAA000007")) == (2, 1, 5)
