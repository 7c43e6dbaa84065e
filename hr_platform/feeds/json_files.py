"""JSON and JSON Lines as text cells. DuckDB reads each value without guessing a column's type."""

import re
from dataclasses import dataclass

import duckdb
import polars as pl

from hr_platform.exports import limits
from hr_platform.exports.limits import UnreadableExport
from hr_platform.exports.text import Text
from hr_platform.feeds.headers import column_key

SUFFIXES = (".json", ".jsonl", ".ndjson")
_WRAPPER = re.compile(
    r'^\s*\{\s*"[^"]*"\s*:\s*\[\s*[{\]]|"(?:value|data|items|results|records|rows)"\s*:\s*\[\s*[{\]]'
)


@dataclass(frozen=True)
class Records:
    # line (an array's items count from 1), json, and is_object.
    rows: pl.DataFrame
    is_array: bool


def split_records(data: bytes) -> Records:
    text = Text(data).whole()
    is_array = text.lstrip().startswith("[")
    with _engine() as engine:
        if engine.sql("SELECT json_valid($1)", params=[text]).fetchall() == [(True,)]:
            # APIs wrap their list in an object, as in {"value": [...]}.
            members = engine.sql("SELECT unnest(json_type($1, '$.*'))", params=[text]).fetchall()
            is_wrapped = members.count(("ARRAY",)) == 1 and bool(_WRAPPER.search(text))
            path = "$[*]" if is_array else "$.*[*]"
            is_array |= is_wrapped
            items = f"json_extract($1, '{path}')" if is_array else "[$1]"
            rows = engine.sql(f"SELECT unnest({items})::VARCHAR AS json", params=[text]).pl()
        elif is_array:
            raise UnreadableExport("it is not valid JSON, or it is cut short; export it again")
        else:
            rows = pl.Series("json", [text]).str.split("\n").explode().to_frame()
        rows = rows.with_row_index("line", 1).filter(pl.col("json").str.contains(r"\S"))
        limits.check_rows(rows.height)
        is_object = "json_valid(json) AND regexp_matches(json, '^\\s*\\{') AS is_object"
        records = engine.from_arrow(rows.to_arrow()).project(
            f"line::BIGINT AS line, json, {is_object}"
        )
        return Records(records.pl(), is_array)


def json_cells(objects: pl.DataFrame) -> tuple[tuple[str, ...], pl.DataFrame]:
    """The keys in order of appearance, and `line` with each key's values under its index."""
    with _engine() as engine:
        records = engine.from_arrow(objects.to_arrow())
        keys = records.project("json_keys(json) AS keys").pl()["keys"]
        header = tuple(keys.explode().drop_nulls().unique(maintain_order=True))
        limits.check_columns(len(header))
        if not header:
            return header, objects.select("line").clear()
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in header]
        engine.register("records", records)
        sql = "SELECT line, json_extract_string(json, $1) AS cells FROM records"
        values = engine.sql(sql, params=[pointers]).pl()
    spellings: dict[str, list[int]] = {}
    for index, key in enumerate(header):
        spellings.setdefault(column_key(key), []).append(index)
    cells = (
        pl.coalesce(pl.col("cells").list.get(index) for index in indexes).alias(str(number))
        for number, indexes in enumerate(spellings.values())
    )
    return tuple(header[each[0]] for each in spellings.values()), values.select("line", *cells)


def _engine() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False})
