"""Tables as a user of the old script might have made them."""

from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.warehouse.snapshots import column_of, name_of, run


def create(warehouse, table, /, **columns):
    listed = ", ".join(f"{column_of(warehouse, name)} {kind}" for name, kind in columns.items())
    with warehouse:
        run(warehouse, warehouse.dialect.create_schema_sql())
        run(warehouse, f"CREATE TABLE {name_of(warehouse, table)} ({listed})")


def insert(warehouse, table, *rows):
    run(warehouse, f"INSERT INTO {name_of(warehouse, table)} VALUES {', '.join(rows)}")


def create_facts(warehouse, **changed):
    """A column that is changed to None is left out."""
    types = {**warehouse.dialect.types, "text": "varchar(100)", "integer": "int"}
    columns = {column.name: types[column.kind] for column in SCHEMA.facts.columns} | changed
    create(warehouse, "FactEmployee", **{name: kind for name, kind in columns.items() if kind})


def create_history(warehouse, dates, positions):
    """DimDate's rows as (key, date), and the Position IDs under each key."""
    timestamp = warehouse.dialect.types["timestamp"]
    create(warehouse, "DimDate", DateAutoID="int", TransactionDate=timestamp)
    insert(warehouse, "DimDate", *(f"({key}, '{day} 00:00:00')" for key, day in dates))
    create_facts(warehouse)
    names = ["DateAutoID", "PositionID", *(dimension.key.name for dimension in SCHEMA.dimensions)]
    rows = [f"({key}, '{each}', 0, 0, 0, 0, 0, 0)" for key in positions for each in positions[key]]
    run(
        warehouse,
        f"INSERT INTO {name_of(warehouse, 'FactEmployee')} "
        f"({', '.join(column_of(warehouse, name) for name in names)}) VALUES {', '.join(rows)}",
    )
