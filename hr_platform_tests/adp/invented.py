"""An invented workforce, the files that it can be saved as, and the rows that they must give."""

import csv
import io
import zipfile
from datetime import date, timedelta

import openpyxl
import xlsxwriter
import xlwt

from hr_platform.adp.export import read_export
from hr_platform.adp.headers import ReadOptions
from hr_platform.readers.faults import describe_faults
from hr_platform_tests.roster import SCHEMA

TODAY = date(2025, 6, 30)
SSN = "987-65-4320"
COLUMNS = {
    "Associate ID": "AssociateID",
    "Position ID": "PositionID",
    "File Number": "FileNumber",
    "Payroll Company Code": "PayrollCompanyCode",
    "Legal First Name": "FirstName",
    "Last Name": "LastName",
    "Position Status": "PositionStatus",
    "Hire Date": "HireDate",
    "Rehire Date": "RehireDate",
    "Termination Date": "TerminationDate",
    "Home Department Code": "DepartmentCode",
    "Home Department Description": "DepartmentDescription",
    "Home Cost Number Code": "CostCenterCode",
    "Job Title Description": "JobTitleDescription",
    "This is a Management position": "IsManagementPosition",
    "Work Contact: Work Email": "WorkEmail",
}
FIRST_NAMES = ["Søren", "Inès", "NA", "Noël", "Ida"]
LAST_NAMES = ["Peña", "O’Dwyer", "NULL", "Größe"]
TITLES = ["Cook, night shift", 'Keeper of the "Log"', "Total Rewards Lead", "VP - Sales; East"]


def person(number, **changes):
    company = "MXA" if number % 6 else "MXB"
    has_left = number % 10 == 7
    row = {
        "Associate ID": f"G{number:08}",
        "Position ID": f"{company}{number:06}",
        "File Number": f"{number:06}",
        "Payroll Company Code": company,
        "Legal First Name": FIRST_NAMES[number % 5],
        "Last Name": LAST_NAMES[number % 4],
        "Position Status": "Terminated" if has_left else "Active",
        "Hire Date": date(1998, 2, 3) + timedelta(days=193 * (number % 40)),
        "Rehire Date": date(2023, 5, 8) if number % 9 == 4 else None,
        "Termination Date": date(2024, 11, 22) if has_left else None,
        "Home Department Code": f"00{number % 3 + 1}010",
        "Home Department Description": f"Kitchen - line {number % 3}",
        "Home Cost Number Code": str(700 + number % 4),
        "Job Title Description": TITLES[number % 4],
        "This is a Management position": number % 5 == 0,
        "Work Contact: Work Email": f"staff{number}@invented.example",
    }
    return row | {header: changes[name] for header, name in COLUMNS.items() if name in changes}


def workforce(size=24):
    return [person(number) for number in range(1, size + 1)]


def table(people, spell=lambda day: f"{day:%m/%d/%Y}", no_date=""):
    """The header and the rows, as ADP would write their cells."""

    def cell(value):
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if isinstance(value, date):
            return spell(value)
        return no_date if value is None else value

    return [list(people[0]), *([cell(value) for value in row.values()] for row in people)]


def as_csv(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(*sheets, merged=(), **options):
    """`merged` are ranges of the first sheet, as (top, left, bottom, right) from 0."""
    file = io.BytesIO()
    options |= {"default_date_format": "d mmm yy", "in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        for top, left, bottom, right in merged:
            book.worksheets()[0].merge_range(
                top, left, bottom, right, sheets[0][top][left], book.add_format()
            )
    return file.getvalue()


def as_xls(rows, merged=()):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet, dated = (
        book.add_sheet("Roster", cell_overwrite_ok=True),
        xlwt.easyxf(num_format_str="M/D/YY"),
    )
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(number, column, value, *([dated] if isinstance(value, date) else []))
    for top, left, bottom, right in merged:
        sheet.write_merge(top, bottom, left, right, rows[top][left])
    book.save(file)
    return file.getvalue()


def as_zip(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def without_results(rows):
    """A workbook as openpyxl writes it: a cell that starts with = is a formula with no result."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def serial(day, epoch=date(1899, 12, 30)):
    return (day - epoch).days


def read(data, **options):
    return read_export(SCHEMA, data, ReadOptions(**options), TODAY)


def read_people(people, **options):
    return read(as_csv(table(people)), **options)


def loaded(export):
    """The export's rows, in the form of `person`."""
    return export.rows.select(**COLUMNS).to_dicts()


def objections(export):
    return "; ".join(filter(None, [*export.file_faults, describe_faults(export.faults)]))
