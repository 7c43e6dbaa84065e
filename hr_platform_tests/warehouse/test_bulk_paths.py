"""Any table, with the values that trip up Snowflake's COPY and Exasol's IMPORT."""

from datetime import date, datetime
from urllib.parse import quote

import polars as pl
import pytest

from hr_platform.errors import UsageError
from hr_platform.lake.local import LocalStore
from hr_platform.schema.tables import Column, dtypes_of
from hr_platform.settings import Settings
from hr_platform.warehouse import catalog
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.warehouse import open_warehouse
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.services.proxy import web_proxy

# A text column first and last, a reserved word and a space among the names.
COLUMNS = [
    Column("Comment"),
    Column("Order", "integer"),
    Column("Day", "date"),
    Column("Loaded At", "timestamp"),
    Column("Flag", "boolean"),
    Column("Last"),
]
TEXTS = ["#1 in sales", 'say "hi", twice', "two\r\n#lines", "\\N", " Zoë 従業員 ", "é" * 255, None]
ROWS = [
    (text, 2**62 + n, date(2025, 3, 1 + n), datetime(2025, 3, 31, 6, 0, n, 123456), n > 2, text)
    for n, text in enumerate(TEXTS)
] + [("blanks", 2**63 - 1, None, None, None, None)]
BLOB_ROOT = "people/o'neil & co"


class AzureShapedStore(LocalStore):
    """A folder that gives a storage account's addresses. Nothing fetches them."""

    def url(self, path):
        return f"https://invented.dfs.core.windows.net/{quote(BLOB_ROOT)}/{path}"


def send(warehouse, frames):
    with warehouse:
        catalog.create_schema(warehouse.database)
        with staged(warehouse.database, COLUMNS, lambda: frames) as table:
            sql = f"SELECT * FROM {table} ORDER BY {table['Order']}"
            return warehouse.database.query(sql).rows()


def in_two_frames():
    return list(pl.DataFrame(ROWS, dtypes_of(COLUMNS), orient="row").iter_slices(4))


def loader(lake):
    return open_warehouse(Settings.load(), SCHEMA, lake)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HR_HOME", str(tmp_path / "hr"))


@pytest.fixture
def blobs(exasol, tmp_path, monkeypatch):
    monkeypatch.setenv("HR_EXASOL_BLOB_CONNECTION", "hr_blob")
    lake = AzureShapedStore(tmp_path / "account" / BLOB_ROOT)
    exasol.database.connections["HR_BLOB"] = lambda blob: (tmp_path / "account" / blob).read_bytes()
    return lake


@pytest.mark.parametrize("backend", ["snowflake", "exasol"], indirect=True)
def test_every_value_arrives_as_it_was(warehouse):
    assert send(warehouse, in_two_frames()) == ROWS
    assert send(warehouse, []) == []


def test_exasol_imports_each_blob_by_name_and_none_is_left(exasol, blobs):
    blobs.write("staging/someone_elses.csv", b"not,ours\n")

    assert send(loader(blobs), in_two_frames()) == ROWS

    [statement] = [sql for sql in exasol.statements if sql.startswith("IMPORT")]
    assert statement.count(" FILE 'people/o''neil & co/staging/STAGE_") == 2
    assert [file.name for file in blobs.files("staging")] == ["someone_elses.csv"]


def test_exasol_is_not_asked_to_import_no_blobs(blobs):
    assert send(loader(blobs), []) == []


def test_a_blob_connection_needs_a_storage_account(blobs, tmp_path):
    with pytest.raises(UsageError, match="Azure storage account"):
        loader(LocalStore(tmp_path))


def test_with_a_proxy_no_row_goes_round_it(exasol, tmp_path, monkeypatch):
    with web_proxy() as proxy:
        monkeypatch.setenv("HR_EXASOL_PROXY", proxy.url)

        assert send(loader(LocalStore(tmp_path)), in_two_frames()) == ROWS

    assert proxy.tunnels == {exasol.environment["HR_EXASOL_DSN"]}
    assert not any("IMPORT" in sql or "sales" in sql for sql in exasol.statements)
