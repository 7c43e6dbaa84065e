"""A snapshot's rows as facts, with keys in place of codes."""

from collections.abc import Iterator

import polars as pl

from hr_platform.star.tables import DATE_KEY, DIMENSIONS, POSITION_COLUMNS

BATCH_ROWS = 122_880


def fact_batches(rows: pl.LazyFrame, keyed: pl.DataFrame, date_key: int) -> Iterator[pl.DataFrame]:
    """FactEmployee's columns, a batch at a time. `keyed` gives the Key of every Code."""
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
    yield from facts.collect_batches(chunk_size=BATCH_ROWS)
