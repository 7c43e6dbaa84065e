"""Runs Exasol's SQL on DuckDB, with those of Exasol's documented habits that can hurt us.

Blank text is NULL, names fold to upper case, reserved words need quotes, text has a length, a
writer waits for a table's lock, and a transaction that read before it waited is rolled back.
"""

import re
import threading
from collections import Counter, defaultdict

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.dialects import Exasol

from hr_platform_tests.services.exasol_import import SqlError, read_import

RESERVED = {word.upper() for word in Exasol.generator_class.RESERVED_KEYWORDS}
SYSTEM = """
    CREATE SCHEMA sys;
    CREATE VIEW sys.exa_all_columns AS SELECT
        schema_name AS column_schema, table_name AS column_table, column_name,
        data_type AS column_type, comment::INT AS column_maxsize,
        numeric_precision AS column_num_prec, numeric_scale AS column_num_scale,
        is_nullable AS column_is_nullable, column_default, NULL AS column_identity,
        column_index AS column_ordinal_position
    FROM duckdb_columns();
    CREATE VIEW sys.exa_all_tables AS
        SELECT schema_name AS table_schema, table_name FROM duckdb_tables();
    CREATE VIEW sys.exa_all_views AS
        SELECT schema_name AS view_schema, view_name FROM duckdb_views();
    CREATE VIEW exa_all_columns AS FROM sys.exa_all_columns;
    CREATE VIEW exa_schemas AS SELECT schema_name FROM duckdb_schemas();
    CREATE MACRO add_days(day, n) AS day + n::INT;
    CREATE MACRO add_months(day, n) AS (day + to_months(n::INT))::DATE;
    CREATE MACRO add_years(day, n) AS CASE
        WHEN year(day) + n > 9999 THEN error('datetime field overflow')
        ELSE (day + to_years(n::INT))::DATE END;
"""
WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Create, exp.Drop, exp.Alter)


class Database:
    def __init__(self, read_stream):
        self.duckdb = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.duckdb.execute(SYSTEM)
        self.read_stream = read_stream
        # For each named connection, a function from `container/path` to the blob's bytes.
        self.connections = {}
        self.locks = defaultdict(threading.Lock)
        self.commits = Counter()


class Session:
    def __init__(self, database):
        self.database = database
        self.cursor = database.duckdb.cursor()
        self.autocommit = True
        self.formats = {}
        self._locked = set()
        # The tables' commit counts when the open transaction began.
        self._began_at = None

    def execute(self, sql, rows):
        try:
            result = self._run(sql.strip(), rows)
        except (duckdb.Error, sqlglot.ParseError, SqlError) as error:
            if self.autocommit:
                self._end("ROLLBACK")
            if isinstance(error, SqlError):
                raise
            code = "40001" if isinstance(error, duckdb.TransactionException) else "42000"
            raise SqlError(code, str(error)) from None
        if self.autocommit:
            self._end("COMMIT")
        return result or {"resultType": "rowCount", "rowCount": 0}

    def close(self):
        self._end("ROLLBACK")
        self.cursor.close()

    def _run(self, sql, rows):
        if sql.upper() in ("COMMIT", "ROLLBACK"):
            return self._end(sql.upper())
        if setting := re.search(r"(?i)alter session set (\w+) ?= ?'(.*)'", sql):
            return self.formats.update([setting.groups()])
        if sql.startswith("IMPORT"):
            table, incoming = read_import(sql, self.database, self.formats)
            self._begin(table)
            self.cursor.register("incoming", incoming)
            self.cursor.execute(f"INSERT INTO {table} FROM incoming")
            return None
        tree = translate(sql)
        target = tree.find(exp.Table) if isinstance(tree, WRITES) else None
        self._begin(target and f'"{target.db}"."{target.name}"')
        lengths = _limit_lengths(tree)
        statement = tree.sql("duckdb")
        rows = [[None if value == "" else value for value in row] for row in rows]
        if not target:
            return _result_set(self.cursor.sql(statement, params=rows[0]))
        self.cursor.executemany(statement, rows)
        for column, length in lengths.items():
            self.cursor.execute(f"COMMENT ON COLUMN {target.sql('duckdb')}.{column} IS '{length}'")
        return None

    def _begin(self, table):
        database = self.database
        if table and table not in self._locked:
            database.locks[table].acquire()
            self._locked.add(table)
            if self._began_at is not None and self._began_at[table] != database.commits[table]:
                self._end("ROLLBACK")
                raise SqlError("40001", "GlobalTransactionRollback msg: Transaction collision")
        if self._began_at is None:
            self._began_at = database.commits.copy()
            self.cursor.execute("BEGIN")

    def _end(self, verb):
        try:
            if self._began_at is not None:
                self._began_at = None
                self.cursor.execute(verb)
        except duckdb.TransactionException as error:
            raise SqlError("40001", str(error)) from None
        finally:
            while self._locked:
                table = self._locked.pop()
                self.database.commits[table] += verb == "COMMIT"
                self.database.locks[table].release()


def translate(sql):
    tree = sqlglot.parse_one(sql, read="exasol")
    if isinstance(tree, exp.Command):
        raise SqlError("42000", f"syntax error in {sql}")
    for name in tree.find_all(exp.Identifier):
        if not name.quoted:
            if name.name.upper() in RESERVED:
                raise SqlError("42000", f"syntax error, unexpected {name.name.upper()}_")
            name.set("this", name.name.upper())
        name.set("quoted", True)
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Literal) and node.is_string and not node.name:
            node.replace(exp.Null())
        elif isinstance(node, exp.Replace) and isinstance(node.args.get("replacement"), exp.Null):
            # Exasol then removes what it finds, where DuckDB would give NULL.
            node.set("replacement", exp.Literal.string(""))
        elif isinstance(node, exp.DPipe):
            joined = exp.Anonymous(this="concat", expressions=[node.left, node.right])
            node.replace(exp.Nullif(this=joined, expression=exp.Literal.string("")))
    return tree


def _limit_lengths(tree):
    """DuckDB forgets the n of VARCHAR(n), so a new table gets it as a check and a comment."""
    lengths = {}
    for column in tree.find_all(exp.ColumnDef):
        if column.kind.is_type("varchar") and isinstance(tree, exp.Create):
            name, length = column.this.sql("duckdb"), column.kind.expressions[0].name
            check = sqlglot.parse_one(f"length({name}) <= {length}", read="duckdb")
            column.append("constraints", exp.CheckColumnConstraint(this=check))
            lengths[name] = length
    return lengths


def _result_set(relation):
    rows = relation.fetchall()
    columns = [
        {"name": name, "dataType": _data_type(str(kind))}
        for name, kind in zip(relation.columns, relation.types, strict=True)
    ]
    counts = {"numColumns": len(columns), "numRows": len(rows), "numRowsInMessage": len(rows)}
    data = {"data": list(zip(*rows, strict=True))} if rows else {}
    return {"resultType": "resultSet", "resultSet": {"columns": columns, **counts, **data}}


def _data_type(name):
    if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", name):
        return {"type": "DECIMAL", "precision": int(decimal[1]), "scale": int(decimal[2])}
    if "INT" in name:
        return {"type": "DECIMAL", "precision": 18, "scale": 0}
    return {"type": name if name in ("BOOLEAN", "DATE", "DOUBLE", "TIMESTAMP") else "VARCHAR"}
