"""Tells which payroll companies a file is the part for, and joins a date's parts into one."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from hr_platform.adp.associates import find_shared_ids

COMPANY = pl.col("PayrollCompanyCode").str.to_uppercase()


def companies_of(rows: pl.DataFrame) -> list[str]:
    return rows.select(COMPANY.unique().sort()).filter(COMPANY != "").to_series().to_list()


def companies_named(name: str, expected: Collection[str]) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.upper())).intersection(expected)


def join_parts(files: Sequence[tuple[Collection[str], pl.LazyFrame]]) -> pl.LazyFrame:
    """One snapshot from files with their parts, oldest first, as one combined export gives it."""
    kept = []
    for index, (_, rows) in enumerate(files):
        replaced = [part for parts, _ in files[index + 1 :] for part in parts]
        kept.append(rows.filter(~COMPANY.is_in(replaced)))
    joined = (
        pl.concat(kept, how="diagonal")
        .unique("PositionID", keep="last", maintain_order=True)
        .collect()
    )
    return find_shared_ids(joined).blank_in(joined)[0].lazy()
