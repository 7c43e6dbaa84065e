"""JSON, JSON Lines and Parquet as text cells, so that they are typed by the same rules as CSV."""

import re
from dataclasses import dataclass

import duckdb
import polars as pl

from hr_platform.environment import DUCKDB_OFFLINE
from hr_platform.readers import limits
from hr_platform.readers.grid import column_key
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.packing import Unpacked
from hr_platform.readers.signatures import starts_like_json
from hr_platform.readers.text import decode

_JSON_NAME = re.compile(r"\.(?:json|jsonl|ndjson)(?:\.gz|\.zip)?$", re.IGNORECASE)
_WRAPPER = re.compile(
    r'^\s*\{\s*"[^"]*"\s*:\s*\[\s*[{\]]|"(?:value|data|items|results|records|rows)"\s*:\s*\[\s*[{\]]'
)


@dataclass(frozen=True)
class Records:
    # line (an array's items count from 1), json, and is_object.
    rows: pl.DataFrame
    is_array: bool
    encoding: str


def is_json(file: Unpacked, name: str) -> bool:
    """Whether a file starts like JSON, or is named so and may have a broken first line."""
    return starts_like_json(file.content) or bool(_JSON_NAME.search(file.name or name))


def split_records(data: bytes) -> Records:
    """Split an array, a wrapped array or JSON Lines into the text of each record."""
    decoded = decode(data)
    text = str(decoded)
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
            raise UnreadableFile("it is not valid JSON, or it is cut short; export it again")
        else:
            rows = pl.Series("json", [text]).str.split("\n").explode().to_frame()
        rows = rows.with_row_index("line", 1).filter(pl.col("json").str.contains(r"\S"))
        limits.check_rows(rows.height)
        is_object = "json_valid(json) AND regexp_matches(json, '^\\s*\\{') AS is_object"
        records = engine.from_arrow(rows.to_arrow()).project(
            f"line::BIGINT AS line, json, {is_object}"
        )
        return Records(records.pl(), is_array, decoded.encoding)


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
    """A scratch DuckDB, which reads each JSON value without guessing its column's type."""
    return duckdb.connect(config=dict(DUCKDB_OFFLINE))


def read_parquet(data: bytes) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(data)
        limits.check_columns(len(scan.collect_schema()))
        limits.check_rows(scan.select(pl.len()).collect().item())
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise UnreadableFile("it is a damaged or unfinished Parquet file; send it again") from None


def parquet_cells(frame: pl.DataFrame) -> tuple[tuple[str, ...], pl.DataFrame]:
    """The column names, and `line` with each column's values as text under its index."""
    texts = pl.DataFrame(_as_text(each).alias(str(index)) for index, each in enumerate(frame))
    return tuple(frame.columns), texts.with_columns(line=pl.int_range(1, frame.height + 1))


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        as_json = values.alias("v").to_frame().to_struct().struct.json_encode()
        return as_json.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if values.dtype == pl.Duration:
        return values.dt.to_string()
    if values.dtype.is_float():
        # pandas writes whole numbers with gaps as floats, and the gaps as NaN.
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)
