"""Dagster's own SQLite event log, with its connections kept open.

Dagster builds an engine and a connection for every statement, which is most of what a load of
many dates costs. The files are the same, so the UI reads them with Dagster's own class.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage

BUSY_SECONDS = 60


class KeptOpenEventLog(SqliteEventLogStorage):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._connections: dict[str, sqlalchemy.Connection] = {}
        self._tables: dict[str, bool] = {}
        super().__init__(*arguments, **options)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptOpenEventLog":
        return cls(inst_data=inst_data, **config_value)

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables:
            with self.index_connection() as connection:
                self._tables[table_name] = sqlalchemy.inspect(connection).has_table(table_name)
        return self._tables[table_name]

    def dispose(self) -> None:
        while self._connections:
            connection = self._connections.popitem()[1]
            connection.close()
            connection.engine.dispose()
        super().dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._connections:
            self._connections[shard] = self._open(shard)
        connection = self._connections[shard]
        if connection.in_transaction():
            yield connection
        else:
            with connection.begin():
                yield connection

    def _open(self, shard: str) -> sqlalchemy.Connection:
        engine = sqlalchemy.create_engine(
            self.conn_string_for_shard(shard),
            poolclass=sqlalchemy.StaticPool,
            connect_args={"timeout": BUSY_SECONDS},
        )
        with engine.connect() as connection:
            # A power cut can then lose the last events, but never damage the file.
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        self._initdb(engine)
        return engine.connect()
