"""Packed files and chosen sheets, from their arrival to an erasure and a rebuild."""

import gzip
import json

from hr_platform_tests.adp.invented import as_csv, as_xlsx
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import DETAILS
from hr_platform_tests.privacy.test_as_delivered import table

SETTINGS = """
[reading]
sheet = "{sheet}"

[feeds.Contact]
folder = "contact"
mode = "append"
person_column = "Who"
sheet = "{sheet}"
archive_pattern = "{{filename}}_{{timestamp}}{{extension}}"
"""


def test_they_are_erased_and_a_rebuild_reads_the_same_sheets(site):
    site.configure(SETTINGS.format(sheet="Sheet2"))
    contacts = [["Who", "Phone"], ["A7", DETAILS[5]], ["A1", "kept"]]
    records = json.dumps([{"Who": "A7", "Phone": DETAILS[5]}]).encode()
    site.drop("c.json.gz", gzip.compress(records), "unprocessed/contact")
    site.drop("c.xlsx", as_xlsx([contacts[0], ["A2", "other"]], contacts), "unprocessed/contact")
    placeholders = table({"Associate ID": "TBD"}, {2: {"Associate ID": "TBD"}})
    site.load(
        site.export("Staff_20250220.csv.gz", gzip.compress(as_csv(placeholders))),
        site.export("Staff_20250228.xlsx", as_xlsx(table()[:9], table())),
    )
    assert {".gz", ".xlsx"} < {path.suffix for path in files_holding(site.home, DETAILS[5])}

    site.change("erase", "A7", "--yes")
    site.configure(SETTINGS.format(sheet="Sheet1"))
    site.change("backfill")

    assert [path for detail in DETAILS for path in files_holding(site.home, detail)] == []
    assert site.counts() == {"0220": 10, "0228": 10}
    assert site.query("SELECT Who, Phone FROM hr.Contact") == [("A1", "kept")]
