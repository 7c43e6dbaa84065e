"""The Polars types of declared columns."""

from collections.abc import Iterable

import polars as pl

from hr_platform.star.tables import Column, Kind

DTYPES: dict[Kind, pl.DataType] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "boolean": pl.Boolean(),
}


def schema_of(columns: Iterable[Column]) -> pl.Schema:
    return pl.Schema({column.name: DTYPES[column.kind] for column in columns})
