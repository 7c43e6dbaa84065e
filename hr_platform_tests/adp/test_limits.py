"""Each file is read in a process of its own, which may use 2 GB of memory."""

import gzip
import io
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from hr_platform.readers import limits
from hr_platform.readers.limits import UnreadableFile, check_size
from hr_platform_tests.adp.invented import as_csv, as_xlsx, as_zip, read

READ_UNDER_A_CAP = """
import datetime, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from hr_platform.readers.limits import UnreadableFile
from hr_platform.adp.headers import ReadOptions
from hr_platform.adp.export import read_export
from hr_platform.config import Config
from hr_platform.schema.tables import build_schema
SCHEMA = build_schema(Config())
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_export(SCHEMA, path.read_bytes(), ReadOptions(), datetime.date(2025, 6, 30))
    except UnreadableFile as error:
        print(path.name, error, sep=": ")
"""


def with_stray_cell(address):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Position ID", "P1"])
        sheet.write(address, "stray")
    return file.getvalue()


def bomb(mebibytes):
    file = io.BytesIO(as_xlsx([["Position ID"], ["P1"]]))
    with (
        zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=9) as package,
        package.open("xl/worksheets/sheet2.xml", "w", force_zip64=True) as sheet,
    ):
        for _ in range(mebibytes):
            sheet.write(b" " * 2**20)
    return file.getvalue()


def wide(columns):
    return [["Position ID", *(f"Field {n}" for n in range(1, columns))], ["P1"] * columns]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_a_file_past_a_limit_is_refused_within_the_cap(tmp_path):
    rows = "Position ID,Last Name\n" + "P1,Peña\n" * 5_000_001
    files = {
        "rows": (rows.encode(), "5,000,000 rows"),
        "rows in utf-16": (rows.encode("utf-16"), "5,000,000 rows"),
        "blank lines": (b"Position ID\n" + b"\n" * 50_000_000, "5,000,000 rows"),
        "columns": (as_csv(wide(1001)), "1,000 columns"),
        "many more columns": (as_csv(wide(60_000)), "1,000 columns"),
        "sheet columns": (as_xlsx(wide(1001)), "1,000 columns"),
        "only line": (b"x," * 25_000_000, "1 MiB in one line"),
        "later line": (b"Position ID\nP1\n" + b"x" * 50_000_000, "1 MiB in one line"),
        "last cell": (with_stray_cell("XFD1048576"), "1,000 columns"),
        "far cell": (with_stray_cell("ALL1048576"), "nearly empty"),
        "bomb": (bomb(70), "500 times"),
        "gzip bomb": (gzip.compress(b" " * 2**20) * 50_000, "2 GiB"),
        "gzip bomb under 2 GiB": (gzip.compress(b" " * 2**20) * 2000, "500 times"),
        "small bomb": (bomb(8), "1 MiB in one line"),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, tmp_path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    reasons = dict(line.split(": ", 1) for line in done.stdout.splitlines())
    for name, (_, limit) in files.items():
        assert limit in reasons[name]


def test_a_file_at_a_limit_is_read(monkeypatch):
    assert read(as_csv(wide(1000))).rows.height == 1
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    data = b'Title\nPosition ID,Note\nP1,"a\nb"\n\nP2,\nP3,\n'
    assert read(data).rows.height == 3
    with pytest.raises(UnreadableFile, match="3 rows"):
        read(data + b"P4,\n")


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: as_zip({"a.csv": content})])
def test_the_limit_is_on_the_unpacked_size(pack, monkeypatch):
    content = b"Position ID\nP1" + b"\n" * 1000
    monkeypatch.setattr(limits, "MAX_BYTES", len(content))
    assert read(pack(content)).rows.height == 1
    with pytest.raises(UnreadableFile, match="unpacked, it is past the limit"):
        read(pack(content + b"\n"))


def test_size_is_judged_before_any_byte_is_read():
    check_size(2**31)
    with pytest.raises(UnreadableFile, match="2 GiB"):
        check_size(2**31 + 1)
