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
    "One row for each table that one of the user's models has made since the last erasure.",
    (Column("schema_name"), Column("table_name"), Column("built_from")),
)
# In `built_from` from the start of a build until it passes. A drop empties the column.
_UNFINISHED = "unfinished"


class OwnTables:
    """A table is named by its schema and its own name, both in lower case."""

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

    def begin(self, tables: Collection[tuple[str, str]]) -> None:
        """List a build's tables before it makes any, so that even a killed one's are found."""
        database = self._database
        if not (listing := self._find()):
            listing = catalog.declared(
                database.dialect, OWN_MODELS.name, OWN_MODELS.columns, schema=self._schema
            )
            catalog.create_table(database, listing)
        self.mark(_UNFINISHED)
        new = [(*each, _UNFINISHED) for each in {self._itself, *tables} - self._listed(listing)]
        if new:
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
        """Drop them all, those of deleted models too, since nobody can tell what they hold."""
        database = self._database
        if not (listing := self._find()):
            return
        database.execute(f"UPDATE {listing} SET {listing['built_from']} = NULL")
        listed, kept = self._listed(listing) - {self._itself}, []
        for schema in (self._schema, database.dialect.restricted_schema):
            for name, table in catalog.read_tables(database, schema).items():
                # A killed build leaves tables such as NAME__dbt_tmp.
                if (schema.lower(), name.partition("__dbt_")[0]) in listed:
                    try:
                        drop_table(database, table)
                    except WarehouseError:
                        kept.append(f"{schema}.{name}")
        if kept:
            raise WarehouseError(
                f"Tables of your own models could not be dropped: {', '.join(kept)}. They may hold "
                "details that must go, so drop them yourself."
            )
        database.execute(
            f"DELETE FROM {listing} WHERE {listing['table_name']} <> ?", [OWN_MODELS.name]
        )

    def _find(self) -> StoredTable | None:
        return catalog.read_tables(self._database, self._schema).get(OWN_MODELS.name)

    def _listed(self, listing: StoredTable) -> set[tuple[str, str]]:
        names = OWN_MODELS.column_names[:2]
        sql = f"SELECT {listing.listed(names)} FROM {listing}"
        return set(self._database.query(sql, dict.fromkeys(names, "text")).iter_rows())
