"""A snapshot's rows as facts, with keys in place of codes."""

import itertools
from collections.abc import Iterator

import polars as pl

from hr_platform.star.tables import DATE_KEY, DIMENSIONS, POSITION_COLUMNS

# One row group of DuckDB.
BATCH_ROWS = 122_880


def fact_batches(rows: pl.LazyFrame, keyed: pl.DataFrame, date_key: int) -> Iterator[pl.DataFrame]:
    """FactEmployee's columns, a batch at a time. `keyed` gives the Key of every Code.

    `rows` is read once for each batch, so it must be a scan or a frame in memory.
    """
    if keyed.is_empty():
        return
    codes = keyed.partition_by("Dimension", as_dict=True)
    facts = rows.select(
        pl.lit(date_key, pl.Int64).alias(DATE_KEY.name),
        *(
            pl.col(dimension.code.name)
            .replace_strict(codes[dimension.subject,]["Code"], codes[dimension.subject,]["Key"])
            .alias(dimension.key.name)
            for dimension in DIMENSIONS
        ),
        *(column.name for column in POSITION_COLUMNS),
    )
    # Slices, because Polars' own batches read far ahead of a slow consumer.
    for start in itertools.count(step=BATCH_ROWS):
        batch = facts.slice(start, BATCH_ROWS).collect(engine="in-memory")
        yield batch
        if batch.height < BATCH_ROWS:
            return
