"""Exasol's IMPORT statement and its CSV rules, as its documentation gives them."""

import re

import pyarrow as pa

TEXT = r"'(?:[^']|'')*'"
IMPORT = re.compile(
    rf"""IMPORT\ INTO\ (?P<table>"[^"]+"\."[^"]+")\s+FROM\ CSV\s+AT\s+
    (?:
        CLOUD\ AZURE\ BLOBSTORAGE\ "(?P<connection>\w+)"(?P<files>(?:\s+FILE\ {TEXT})+)
      | 'https://127\.0\.0\.1:(?P<tunnel>\d+)'\ PUBLIC\ KEY\ {TEXT}\ FILE\ '000\.csv'
    )
    \s+ENCODING\ =\ 'UTF-8'\s+ROW\ SEPARATOR\ =\ 'LF'""",
    re.VERBOSE,
)
RECORD = re.compile(r'#[^\n]*\n|((?:"[^"]*"|[^"\n])*)\n')
FIELD = re.compile(r'(?:"((?:[^"]|"")*)"|([^,"]*)),')


class SqlError(Exception):
    def __init__(self, code, text):
        self.code, self.text = code, text


def read_import(sql, database, formats):
    """The statement's table, and its files' rows as text."""
    statement = IMPORT.fullmatch(sql)
    if not statement:
        raise SqlError("42000", f"syntax error in {sql}")
    if statement["tunnel"]:
        files = [database.read_stream(int(statement["tunnel"]))]
    elif read_blob := database.connections.get(statement["connection"]):
        names = re.findall(TEXT, statement["files"])
        files = [read_blob(name[1:-1].replace("''", "'")) for name in names]
    else:
        raise SqlError("42500", "insufficient privileges for using connection")
    if formats.get("NLS_DATE_FORMAT") != "YYYY-MM-DD":
        raise SqlError("42636", "ETL-3050: the date format depends on the database's settings")
    rows = [row for content in files for row in read_csv(content)]
    columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    return statement["table"], pa.table(columns, [str(n) for n in range(len(columns))])


def read_csv(content):
    """A row that starts with # is a comment, a blank is NULL, and only LF ends a row."""
    return [
        [quoted.replace('""', '"') or bare or None for quoted, bare in FIELD.findall(f"{row[1]},")]
        for row in RECORD.finditer(content.decode())
        if row[1] is not None
    ]
