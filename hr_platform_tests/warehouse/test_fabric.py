"""The T-SQL that we send, held against what Fabric documents."""

import io
import re
from datetime import date

import polars as pl
import pyarrow.parquet as pq
import pytest
import sqlglot

from hr_platform.operations.doctor import check_warehouse
from hr_platform.schema.tables import Column
from hr_platform.settings import Settings
from hr_platform.warehouse import catalog
from hr_platform.warehouse.dialects.fabric import FabricApi
from hr_platform.warehouse.warehouse import Warehouse
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.warehouse.recorded_fabric import RecordedFabric, RemoteStore
from hr_platform_tests.warehouse.snapshots import (
    JANUARY,
    MARCH,
    always,
    entry,
    facts,
    keyed,
    load,
    positions,
    remove,
    snapshot,
)

pytestmark = pytest.mark.parametrize("backend", ["odbc"], indirect=True)

LOCAL, ADLS = "file:///lake", "https://people.dfs.core.windows.net/hr"
FORBIDDEN = re.compile(
    r"\b(nvarchar|nchar|n?text|(small)?datetime|datetimeoffset|tinyint|money|xml|json|boolean"
    r"|timestamp|default|check|primary key|unique|identity|limit|true|false|using|merge|truncate"
    r"|savepoint|isolation)\b|datetime2(?!\([0-6]\))|varchar(?!\()|::|\|\||\"|(group|order) by \d",
    re.IGNORECASE,
)


@pytest.fixture
def fabric(backend, tmp_path, monkeypatch):
    """Opens the recorded warehouse on a lake with the given address."""
    monkeypatch.setattr(FabricApi, "copy_source", lambda _, url: url)

    def on_lake(address, **variables):
        set_variables(monkeypatch, variables)
        dialect = RecordedFabric(Settings.load(), RemoteStore(tmp_path / "lake", address))
        return Warehouse(dialect, SCHEMA)

    return on_lake


def texts(warehouse):
    return [sql for sql, _, _ in warehouse.dialect.sent]


@pytest.mark.parametrize("address", [LOCAL, ADLS])
def test_all_that_we_send_keeps_to_fabrics_types_and_limits(fabric, address):
    codes = [f"D{number}" for number in range(1100)]
    with fabric(address) as warehouse:
        for day in (JANUARY, MARCH):
            rows = snapshot(DepartmentCode=codes, LocationCode=codes, LastName="Quillfeather")
            load(warehouse, day, rows.with_columns(LocationDescription=pl.lit(f"On {day}")))
        positions(warehouse, MARCH)
        warehouse.filled_columns(MARCH)
        warehouse.read_star(SCHEMA.facts, [MARCH])
        warehouse.audit(warehouse.snapshot_dates())
        remove(warehouse, MARCH)
        assert {finding.outcome for finding in check_warehouse(warehouse)} == {"ok"}

    for sql, parameters, in_transaction in warehouse.dialect.sent:
        assert not FORBIDDEN.search(sql), sql
        assert len(parameters) <= 2090
        assert None not in parameters
        assert address == LOCAL or "OPENJSON" not in sql
        # Fabric keeps the text of queries apart from the data, where no erasure reaches it.
        assert "Quillfeather" not in sql
        assert not (in_transaction and re.search(r"\b(CREATE|DROP|ALTER|COPY)\b", sql))
    shapes = {re.sub(r"(WHEN \d+ THEN \? )+", "WHEN 1 THEN ? ", sql) for sql in texts(warehouse)}
    for sql in shapes - {warehouse.dialect.create_schema_sql()}:
        assert not isinstance(sqlglot.parse_one(sql, read="fabric"), sqlglot.exp.Command), sql
    schema = warehouse.dialect.schema
    assert (
        f"CREATE TABLE [{schema}].[LoadLog] ([LoadID] bigint NOT NULL, [SnapshotDate] date, "
        "[FileName] varchar(1020), [Checksum] varchar(1020), [RowsLoaded] bigint NOT NULL, "
        "[LoadedAt] datetime2(6), [RunID] varchar(1020), [ReceiptID] varchar(1020))"
    ) in shapes


def test_a_local_lake_sends_100_000_rows_in_at_most_30_statements(fabric):
    rows = snapshot(100_000, WorkEmail="someone.with.a.long.name@example.org", HireDate=JANUARY)
    with fabric(LOCAL) as warehouse:
        keyed_rows = keyed(warehouse, MARCH, rows)
        warehouse.dialect.sent.clear()

        warehouse.replace_date(entry(MARCH, rows.height), keyed_rows, always)

    assert len(texts(warehouse)) <= 30
    assert re.fullmatch(r"UPDATE .*Lock\] SET \[Writes\] = \[Writes\] \+ 1", texts(warehouse)[0])
    documents = [each[0] for sql, each, _ in warehouse.dialect.sent if "OPENJSON" in sql]
    assert 8_000_000 < max(len(each.encode("utf-16-le")) for each in documents) < 16_000_000


@pytest.mark.parametrize(
    ("copy_as", "credential"),
    [("caller", ""), ("workspace", ", CREDENTIAL = (IDENTITY = 'Workspace Identity')")],
)
def test_an_azure_lake_sends_one_parquet_file(fabric, monkeypatch, copy_as, credential):
    monkeypatch.setattr("hr_platform.warehouse.facts.ROW_GROUP", 2)
    with fabric(ADLS, HR_FABRIC_COPY_AS=copy_as) as warehouse:
        load(warehouse, MARCH, snapshot(5, HireDate=date(1969, 7, 20)))
        assert facts(warehouse)["HireDate"].to_list() == [date(1969, 7, 20)] * 5

    (create,) = [sql for sql in texts(warehouse) if re.match(r"CREATE TABLE \S+Stage_", sql)]
    (copy,) = [sql for sql in texts(warehouse) if sql.startswith("COPY")]
    table = create.split()[2]
    name = table.rpartition("[")[2].rstrip("]")
    assert copy == (
        f"COPY INTO {table} FROM '{ADLS}/staging/{name}.parquet' "
        f"WITH (FILE_TYPE = 'PARQUET'{credential})"
    )
    assert create.count("AutoID] bigint NOT NULL") == 7
    file = pq.ParquetFile(io.BytesIO(warehouse.dialect.copied[0]))
    assert file.schema.names == re.findall(r"\[(\w+)\] [a-z]", create) == SCHEMA.facts.column_names
    assert file.metadata.row_group(0).column(0).compression == "SNAPPY"
    assert warehouse.dialect.staging.files("staging") == []


@pytest.mark.parametrize(("width", "statements"), [(1, 3), (7, 9)])
def test_a_small_table_goes_in_as_few_values_as_the_limits_allow(fabric, width, statements):
    columns = [Column(f"Column{number}") for number in range(width)]
    values = [None if number % 7 == 0 else f"'?' {number}" for number in range(2500)]
    rows = pl.DataFrame({column.name: values for column in columns})
    with fabric(ADLS) as warehouse, warehouse.prepared():
        database = warehouse.database
        table = catalog.declared(warehouse.dialect, "Small", columns)
        catalog.create_table(database, table)

        warehouse.transact(lambda: database.insert(table, [rows]))

        stored = database.query(f"SELECT * FROM {table}")
    assert stored.sort("Column0").equals(rows.sort("Column0"))
    inserts = [
        each for each in warehouse.dialect.sent if each[0].startswith(f"INSERT INTO {table}")
    ]
    assert len(inserts) == statements
    for sql, parameters, _ in inserts:
        assert len(sqlglot.parse_one(sql, read="fabric").expression.expressions) <= 1000
        assert len(parameters) <= 2090


def test_copying_can_be_switched_off(fabric):
    with fabric(ADLS, HR_FABRIC_COPY_AS="none") as warehouse:
        assert load(warehouse, MARCH, snapshot(2))

    assert warehouse.dialect.copied == []


def test_openjson_is_never_narrower_than_the_column_that_it_fills(fabric):
    with fabric(LOCAL) as warehouse, warehouse.prepared():
        database = warehouse.database
        wide = catalog.declared(warehouse.dialect, "Wide", [Column("Short")])
        database.define(f"CREATE TABLE {wide} ([Short] varchar(3000), [Long] varchar(max))")
        wide = catalog.read_tables(database)["wide"]
        row = pl.DataFrame({"Short": "é" * 1500, "Long": "x" * 2001})

        warehouse.transact(lambda: database.insert(wide, [row]))

        assert texts(warehouse)[-1].endswith("WITH (c0 varchar(3000), c1 varchar(max))")
        assert database.query(f"SELECT * FROM {wide}").rows() == row.rows()
