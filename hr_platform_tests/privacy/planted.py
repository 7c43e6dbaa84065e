"""An invented leaver, A7, whose every detail occurs nowhere else. A8 reported to them."""

import io
from datetime import UTC, date, datetime

import xlsxwriter
import xlwt

from hr_platform.installation import Installation
from hr_platform.privacy.digests import digests_of
from hr_platform.privacy.erase import erase
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.finishing import unfinished_erasures
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import renamed, roster

OWN = {
    "Legal First Name": "Ysolde",
    "Preferred First Name": "Yzzy",
    "Last Name": "Quillfeather",
    "Work Contact: Work Email": "yq7731@corp.example",
    "Personal Contact: Personal Email": "yq4410@home.example",
    "Personal Contact: Personal Mobile": "(303) 555-0177",
    "Work Contact: Work Phone": "(202) 555-0177",
    "Tax ID (SSN)": "987-65-4321",
    "Annual Salary": "87654.32",
}
DETAILS = list(OWN.values())
LEFT = {"Position Status": "Terminated", "Termination Date": "02/14/2025"}
REPORT = {
    "Reports To Name": "Quillfeather, Ysolde",
    "Reports To Position ID": "AAA000007",
    "Tax ID (SSN)": "987-65-0008",
}
FEED = '[feeds.Contact]\nfolder = "contact"\nmode = "append"\nperson_column = "Who"'
CONTACTS = f"Who,Phone\nA7,{DETAILS[5]}\nA1,kept\n".encode()
_AT = datetime(2025, 3, 1, tzinfo=UTC)
A7 = Erased(
    associate_id="A7",
    positions={"AAA000007"},
    by="someone",
    at=_AT,
    revised=_AT,
    due=_AT,
    as_of=date(2025, 2, 28),
    salt="pepper",
    marks=digests_of(["quillfeather ysolde"], "pepper"),
    name_words=digests_of(["quillfeather", "ysolde"], "pepper"),
    impersonal=digests_of(["02/14/2025"], "pepper"),
    starts=digests_of(["2020-01-13"], "pepper"),
    last_day=digests_of(["2025-02-14"], "pepper"),
)


def leaks(site):
    """The names of the files, the warehouse's among them, that have any of A7's details."""
    return {path.name for path in files_holding(site.home, *DETAILS)}


def staff(changes=None, others=None):
    rows = roster(10, {7: OWN | (changes or {}), 8: REPORT} | (others or {}))
    return [dict.fromkeys(OWN, "") | row for row in rows]


def with_a_fault():
    """It has no column of pay, so that its error file shows the row."""
    return renamed(staff(LEFT | {"Rehire Date": "never"}), "Annual Salary", "Bonus")


def as_xlsx(rows, criteria=()):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "m/d/yy"}) as book:
        book.add_worksheet("Criteria").write_column(0, 0, criteria)
        sheet = book.add_worksheet("Staff")
        for number, cells in enumerate([rows[0].keys(), *(row.values() for row in rows)]):
            sheet.write_row(number + 1, 1, list(cells))
    return content.getvalue()


def as_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Staff")
    for number, cells in enumerate([rows[0].keys(), *(row.values() for row in rows)]):
        for index, cell in enumerate(cells):
            sheet.write(number, index, cell)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def erased(*ids, write=True):
    """Erase without Dagster, which is quicker."""
    return erase(Installation.from_settings(), ids or ["A7"], "someone", write=write)


def unfinished():
    return unfinished_erasures(Installation.from_settings())
