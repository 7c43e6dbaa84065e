"""The method of the script that we replace: a row loop, and 50 rows for each call to pyodbc.

Arguments: ODBC connection string, file. It prints the number of calls that it made.
"""

import csv
import sys
from datetime import date, datetime
from itertools import islice
from pathlib import Path

import pyodbc

from hr_platform.schema.tables import Column
from hr_platform_tests.roster import SCHEMA

BATCH = 50
DAY = date(2025, 12, 31)
calls = 0


def run(sql: str, *parameters: object) -> pyodbc.Cursor:
    global calls
    calls += 1
    return cursor.execute(sql, *parameters)


def value(row: dict[str, str], column: Column) -> object:
    text = row.get(column.header or "", "").strip()
    if column.kind == "date":
        return datetime.strptime(text, "%m/%d/%Y").date() if text else None
    return text.lower() == "yes" if column.kind == "boolean" else text


connection = pyodbc.connect(sys.argv[1])
cursor = connection.cursor()
cursor.fast_executemany = True
keys = {
    each.code.header: {row[1]: row[0] for row in run(f'SELECT * FROM hr."{each.table.name}"')}
    for each in SCHEMA.dimensions
}
date_key = run('SELECT MAX("DateAutoID") + 1 FROM hr."DimDate"').fetchval()
run('INSERT INTO hr."DimDate" VALUES (?, ?)', date_key, DAY)
run('DELETE FROM hr."FactEmployee" WHERE "DateAutoID" = ?', date_key)
connection.commit()

with Path(sys.argv[2]).open(encoding="utf-8-sig", newline="") as export:
    facts = (
        [date_key]
        + [known.get(row.get(header or "", "").strip(), 0) for header, known in keys.items()]
        + [value(row, column) for column in SCHEMA.position_columns]
        for row in csv.DictReader(export)
    )
    while batch := list(islice(facts, BATCH)):
        cursor.executemany(f'INSERT INTO hr."FactEmployee" VALUES ({", ".join("?" * 31)})', batch)
        calls += 1
connection.commit()
print(calls)
