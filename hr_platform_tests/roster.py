"""Rows of an invented company's export."""

import csv
import io

from hr_platform.config import Config
from hr_platform.schema.tables import build_schema

# The schema under default settings.
SCHEMA = build_schema(Config())


def person(number, changes=None):
    return {
        "Associate ID": f"A{number}",
        "Position ID": f"AAA{number:06}",
        "Payroll Company Code": "AAA",
        "Legal First Name": f"First{number}",
        "Last Name": f"Last{number}",
        "Position Status": "Active",
        "Hire Date": "01/13/2020",
        "Rehire Date": "",
        "Termination Date": "",
        "Home Department Code": f"D{number % 3}",
        "Home Department Description": f"Unit {number % 3}",
        "Home Cost Number Code": "4001",
        "Job Title Description": "Analyst",
        "Reports To Name": "",
        "Reports To Position ID": "",
        "Work Contact: Work Email": f"w{number}@corp.example",
    } | (changes or {})


def roster(count, changes=None):
    """People 1 to `count`. `changes` maps a person's number to their changed cells."""
    return [person(number, (changes or {}).get(number)) for number in range(1, count + 1)]


def renamed(rows, old, new):
    return [{new if name == old else name: cell for name, cell in row.items()} for row in rows]


def as_csv(rows):
    text = io.StringIO()
    headers = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(text, headers)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
