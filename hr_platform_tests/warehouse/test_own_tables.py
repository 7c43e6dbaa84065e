from hr_platform.schema.tables import Column
from hr_platform.warehouse import catalog
from hr_platform.warehouse.own_tables import OwnTables


def test_a_drop_takes_the_listed_tables_and_is_noticed_by_a_running_build(warehouse):
    database, tables = warehouse.database, OwnTables(warehouse.database)
    schema = f"{warehouse.dialect.schema}_marts"
    with warehouse:
        catalog.create_schema(database, schema)
        for name in ("listed", "other"):
            table = catalog.declared(warehouse.dialect, name, [Column("name")], schema=schema)
            catalog.create_table(database, table)
        tables.begin([(schema.lower(), "listed")])
        tables.mark("first")
        assert tables.built_from() == "first"
        tables.begin([])
        assert not tables.were_dropped()

        tables.drop()

        assert tables.were_dropped()
        assert set(catalog.read_tables(database, schema)) == {"other", "own_models"}
