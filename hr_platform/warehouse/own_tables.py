"""The list of the tables that the user's own dbt models have made, and what they were built from.

It lies beside those tables, so a restore of the warehouse takes both back together.
"""

from collections.abc import Collection

import polars as pl

from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import Column, Table, dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.derived import drop_table
from hr_platform.warehouse.stored import StoredTable

OWN_MODELS = Table(
    "own_models",
    "One row for each table or view that one of the user's models may have made.",
    (Column("schema_name"), Column("table_name"), Column("built_from")),
)
# In `built_from` from the start of a build until it passes. A drop empties the column.
_UNFINISHED = "unfinished"

# A table's schema and its own name, both in lower case.
TableName = tuple[str, str]


class OwnTables:
    """Reads and changes the list, and drops the tables on it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._schema = database.dialect.marts_schema
        # The list has a row for itself, so that it is never empty.
        self._itself = (self._schema.lower(), OWN_MODELS.name)

    def built_from(self) -> str | None:
        if not (listing := self._find()):
            return None
        sql = f"SELECT MAX({listing['built_from']}) AS mark FROM {listing}"
        return self._database.query(sql, {"mark": "text"}).item()

    def unfinished(self) -> set[TableName]:
        """All the tables if the last build has not passed, and otherwise none."""
        return self._listed() if self.built_from() == _UNFINISHED else set()

    def begin(self, tables: Collection[TableName] = ()) -> None:
        """Note that a build starts. Its tables are listed first, so a kill cannot hide one."""
        database = self._database
        if not (listing := self._find()):
            listing = catalog.declared(
                database.dialect, OWN_MODELS.name, OWN_MODELS.columns, schema=self._schema
            )
            catalog.create_table(database, listing)
        self.mark(_UNFINISHED)
        if new := [(*each, _UNFINISHED) for each in {self._itself, *tables} - self._listed()]:
            rows = pl.DataFrame(new, dtypes_of(OWN_MODELS.columns), orient="row")
            database.insert(listing, [rows])

    def were_dropped(self) -> bool:
        """Whether they have been dropped since `begin`, as by an erasure on another machine."""
        return self.built_from() != _UNFINISHED

    def mark(self, built_from: str) -> None:
        if listing := self._find():
            self._database.execute(
                f"UPDATE {listing} SET {listing['built_from']} = ?", [built_from]
            )

    def drop(self) -> None:
        """Drop them all, since nobody can tell what they hold. The next load builds them again."""
        if listing := self._find():
            self._database.execute(f"UPDATE {listing} SET {listing['built_from']} = NULL")
            self.drop_all_but(())

    def drop_all_but(self, wanted: Collection[TableName]) -> None:
        """Drop the other listed tables, and take them off the list."""
        database = self._database
        unwanted, kept = self._listed() - {self._itself, *wanted}, []
        if not unwanted or not (listing := self._find()):
            return
        for schema in (self._schema, database.dialect.restricted_schema):
            for name, table in catalog.read_tables(database, schema).items():
                # A killed build leaves tables such as NAME__dbt_tmp.
                if (schema.lower(), name.partition("__dbt_")[0]) in unwanted:
                    try:
                        drop_table(database, table)
                    except WarehouseError:
                        kept.append(f"{schema}.{name}")
        if kept:
            raise WarehouseError(
                f"Tables of your own models could not be dropped: {', '.join(kept)}. They may hold "
                "details that must go, so drop them yourself."
            )
        for each in unwanted:
            database.execute(
                f"DELETE FROM {listing} "
                f"WHERE {listing['schema_name']} = ? AND {listing['table_name']} = ?",
                each,
            )

    def _find(self) -> StoredTable | None:
        return catalog.read_tables(self._database, self._schema).get(OWN_MODELS.name)

    def _listed(self) -> set[TableName]:
        if not (listing := self._find()):
            return set()
        names = OWN_MODELS.column_names[:2]
        sql = f"SELECT {listing.listed(names)} FROM {listing}"
        return set(self._database.query(sql, dict.fromkeys(names, "text")).iter_rows())
