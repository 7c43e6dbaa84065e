"""Erasure, as part of the contract of every warehouse."""

from hr_platform.warehouse import catalog
from hr_platform_tests.privacy.planted import DETAILS, LEFT, REPORT, staff

FEED = '[feeds.Contact]\nfolder = "contact"\nmode = "append"\nperson_column = "Who"'


def test_the_details_leave_every_table_and_other_people_keep_theirs(warehouse, site):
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

    output = site.change("erase", "A7", "--yes").output

    with warehouse:
        tables = catalog.read_tables(warehouse.database)
        rows = {name: warehouse.database.query(f"SELECT * FROM {t}") for name, t in tables.items()}
    text = "".join(frame.write_csv() for frame in rows.values())
    assert [detail for detail in DETAILS if detail in text] == []
    assert "in 2 rows of FactEmployee" in output
    assert "Rows of feeds: 1." in output
    assert (rows["factemployee"].height, rows["contact"].height) == (20, 1)
    assert (text.count("Last8"), text.count("Last1, First1"), text.count("AAA000007")) == (2, 1, 4)
