"""A small invented company for the console's tests, and the console started on it."""

import io
import os
import re
from contextlib import ExitStack, chdir, contextmanager
from unittest.mock import patch

import httpx2
import openpyxl

from hr_platform.console.hosting import serving
from hr_platform_tests.roster import person

MARKUP = "<img src=x onerror=alert(1)>\"'&"
FORMULA = "{=1+1}"
RULES = """
[attributes.annual_pay]
[attributes.gender]

[feeds.Course]
folder = "course"
mode = "replace"
person_column = "Associate ID"

[console]
viewers = ["HR.Viewer"]
analysts = ["group-of-analysts"]
administrators = ["oid-administrator", "boss@corp.example"]
"""
COURSES = [
    {"Associate ID": "A2", "Course": "First aid", "Annual Salary": "71002"},
    {"Associate ID": "A3", "Course": "Welding", "Annual Salary": "71003"},
]


def staff(month):
    """Thirty in January. In February A30 leaves and A2 moves. In March A31 takes the position.

    A7 has markup for a name, A8 a formula, A9 reports to itself, and A40 is a contractor.
    """
    changes = {
        2: {"Home Department Code": "D0", "Home Department Description": "Unit 0"}
        if month > 1
        else {},
        5: {"Legal First Name": "Zoë", "Last Name": "O'Neill"},
        7: {"Last Name": MARKUP, "Job Title Description": MARKUP},
        8: {"Legal First Name": "=1+1", "Job Title Description": FORMULA},
        9: {"Reports To Position ID": "AAA000009"},
        30: {"Position Status": "Terminated", "Termination Date": "02/10/2025"}
        if month > 1
        else {},
        31: {"Position ID": "AAA000030", "Hire Date": "03/03/2025"},
        32: {"Hire Date": "04/07/2025"},
        40: {"Worker Category Code": "CONT"},
    }
    numbers = [*range(1, 30), 40, 30 if month < 3 else 31, *([32] if month > 3 else [])]
    return [
        person(number)
        | {
            "Reports To Position ID": "AAA000001" if number > 1 else "",
            "Reports To Name": "Last1, First1" if number > 1 else "",
            "Worker Category Code": "F",
            "Gender": "Female" if number % 2 else "Male",
            "Annual Salary": str(71000 + number),
        }
        | changes.get(number, {})
        for number in numbers
    ]


@contextmanager
def inside(folder, **variables):
    """The folder and the variables of a command, for a fixture that outlives one test."""
    others = {
        n: v for n, v in os.environ.items() if not n.startswith(("HR_", "AZURE_", "DAGSTER_H"))
    }
    with chdir(folder), patch.dict(os.environ, others | variables, clear=True):
        yield


@contextmanager
def console_in(folder, port=None, **variables):
    """Yields the address that the command would print."""
    (folder / "hr.toml").touch()
    with ExitStack() as stack:
        with inside(folder, HR_CONFIG=str(folder / "hr.toml"), **variables):
            address = stack.enter_context(serving(port, dagster="http://127.0.0.1:3000"))
        yield address


class Client(httpx2.Client):
    def __init__(self, address):
        # Loading the certificates takes longer than a request, and nothing here has TLS.
        super().__init__(
            base_url=address.partition("/?")[0],
            follow_redirects=True,
            timeout=120,
            trust_env=False,
            verify=False,
        )
        self.first = self.get(address)

    def __enter__(self):
        return self

    def submit(self, path, files=None, **fields):
        """Post a form, with the token that a page gives."""
        token = re.search('name="csrf" value="(.*?)"', self.get("/people").text)
        return self.post(path, data={"csrf": token[1] if token else ""} | fields, files=files)


def sheets(content):
    """Each sheet's rows, of a workbook that has no formula."""
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert not [e for sheet in book for row in sheet.iter_rows() for e in row if e.data_type == "f"]
    return {sheet.title: list(sheet.values) for sheet in book}
