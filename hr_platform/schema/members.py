"""Which member of a dimension a code means, and a snapshot's rows with keys in place of codes.

All dimensions travel together in long frames, told apart by the column `Dimension`:

- observed codes (Dimension, SnapshotDate, Code, Description) are what snapshots say;
- members (Dimension, Key, Code, Description) are what the warehouse holds.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.errors import PlatformError
from hr_platform.schema.tables import DATE_KEY, UNDEFINED_CODE, UNDEFINED_KEY, Schema

UNDEFINED_DESCRIPTION = "Undefined"
# What UNDF is called in a table whose codes are integers.
UNDEFINED_NUMBER = "0"


@dataclass(frozen=True)
class Members:
    """The members that the warehouse holds, of one dimension or of several."""

    rows: pl.DataFrame
    # The dimensions whose codes are stored as integers.
    integer_coded: Collection[str] = ()

    @classmethod
    def of(cls, tables: dict[str, pl.DataFrame]) -> "Members":
        """Gather dimension tables, by subject. Each has its key, code and description in order."""
        rows = pl.concat(
            table.select(
                Dimension=pl.lit(subject),
                Key=pl.nth(0),
                Code=pl.nth(1).cast(pl.String),
                Description=pl.last(),
            )
            for subject, table in tables.items()
        )
        integer_coded = [
            subject for subject, table in tables.items() if table.dtypes[1].is_integer()
        ]
        return cls.tidied(rows, integer_coded)

    @classmethod
    def tidied(cls, rows: pl.DataFrame, integer_coded: Collection[str]) -> "Members":
        """Members from stored rows, in which others' tables may have NULLs and padded codes."""
        tidy = rows.drop_nulls("Key").with_columns(
            pl.col("Code").fill_null("").str.strip_chars(), pl.col("Description").fill_null("")
        )
        return cls(tidy, integer_coded)


@dataclass(frozen=True)
class Facts:
    """One date's rows of FactEmployee."""

    date_key: int
    rows: pl.LazyFrame
    # The date's observed codes with their keys, from which the members' descriptions are kept.
    codes: pl.DataFrame
    # How each payroll company describes each department, which no table of the star can hold.
    departments: pl.DataFrame
    # The date key, PositionID, and each attribute that the snapshot has.
    attributes: pl.LazyFrame


def observed_codes(schema: Schema, snapshot: pl.LazyFrame, day: date) -> pl.DataFrame:
    """Each code in a snapshot, with the description that most of its rows give."""
    counted = pl.concat(
        snapshot.group_by(Code=each.code.name, Description=each.description.name)
        .len()
        .with_columns(Dimension=pl.lit(each.subject))
        for each in schema.dimensions
    )
    return (
        counted.sort(pl.col("Description") == "", -pl.col("len").cast(pl.Int64), "Description")
        .unique(["Dimension", "Code"], keep="first")
        .select("Dimension", pl.lit(day).alias("SnapshotDate"), "Code", "Description")
        .collect()
    )


def look_up_keys(codes: pl.DataFrame, members: Members) -> pl.DataFrame:
    """Add each code's Key, null if it has none, and Folded, which all its spellings share.

    An exact match wins over one that ignores case and leading zeros. Where a table holds a code
    twice, the lowest key is taken, so that the answer is the same on every load.
    """
    known = (
        members.rows.lazy()
        .filter((pl.col("Code") != "") | (pl.col("Key") == UNDEFINED_KEY))
        .with_columns(Folded=_folded(members.integer_coded))
    )
    # Key 0 goes before the negative keys that some tables have.
    first = pl.when((pl.col("Key") == UNDEFINED_KEY).any()).then(UNDEFINED_KEY)
    key = first.otherwise(pl.col("Key").min())
    return (
        codes.lazy()
        .with_columns(Folded=_folded(members.integer_coded))
        .join(known.group_by("Dimension", "Code").agg(Exact=key), ["Dimension", "Code"], "left")
        .join(known.group_by("Dimension", "Folded").agg(Key=key), ["Dimension", "Folded"], "left")
        .with_columns(Key=pl.coalesce("Exact", "Key"))
        .drop("Exact")
        .collect(engine="in-memory")
    )


def require_keys(codes: pl.DataFrame, members: Members) -> pl.DataFrame:
    """Look up the codes' keys, and fail if any has none: an unknown code must never become 0."""
    keyed = look_up_keys(codes, members)
    if (unknown := keyed.filter(pl.col("Key").is_null())).height:
        subject, day = unknown.sort("SnapshotDate").select("Dimension", "SnapshotDate").row(0)
        raise PlatformError(
            f"A code of {day} has no key in Dim{subject}, so no facts were written. Materialise "
            "the dimensions first, or run `hr-platform load`."
        )
    return keyed


def join_keys(schema: Schema, snapshot: pl.LazyFrame, date_key: int, codes: pl.DataFrame) -> Facts:
    """Turn a snapshot's rows into FactEmployee's. `codes` has the Key of every code in them."""
    by_subject = codes.partition_by("Dimension", as_dict=True)
    key = pl.lit(date_key, pl.Int64).alias(DATE_KEY.name)
    rows = snapshot.select(
        key,
        *(
            pl.col(each.code.name)
            .replace_strict(by_subject[each.subject,]["Code"], by_subject[each.subject,]["Key"])
            .alias(each.key.name)
            for each in schema.dimensions
        ),
        *(column.name for column in schema.position_columns),
    )
    departments = _company_departments(snapshot, by_subject["Department",])
    attributes = snapshot.select(
        key, "PositionID", *schema.attributes_in(snapshot.collect_schema())
    )
    return Facts(date_key, rows, codes, departments, attributes)


def _company_departments(snapshot: pl.LazyFrame, codes: pl.DataFrame) -> pl.DataFrame:
    """Each department of each payroll company, with the description that most of its rows give.

    Descriptions that differ only in case or spacing count as one, and blanks say nothing.
    """
    company, name, rows = "PayrollCompanyCode", pl.col("DepartmentDescription"), pl.col("len")
    key = pl.col("DepartmentCode").replace_strict(codes["Code"], codes["Key"])
    department = ["DepartmentAutoID", company]
    folded = name.str.to_lowercase().str.replace_all(" ", "")
    return (
        snapshot.group_by("DepartmentCode", company, name)
        .len()
        .with_columns(name.str.replace_all(r"\s+", " ").str.strip_chars(), DepartmentAutoID=key)
        .filter(name != "", pl.col(company) != "", pl.col("DepartmentAutoID") != UNDEFINED_KEY)
        .sort(
            rows.sum().over(*department, folded),
            folded,
            rows,
            name,
            descending=[True, False, True, False],
        )
        .unique(department, keep="first")
        .select(*department, name)
        .collect(engine="in-memory")
    )


def pick_code_and_description(codes: pl.DataFrame, identity: str) -> pl.DataFrame:
    """One row for each member, with the oldest spelling of its code and its newest description."""
    described = pl.col("Description") != ""
    newest = pl.col("SnapshotDate") == pl.col("SnapshotDate").filter(described).max()
    return (
        codes.lazy()
        .sort("SnapshotDate", "Code")
        .group_by("Dimension", identity, maintain_order=True)
        .agg(pl.col("Code").first(), pl.col("Description").filter(described & newest).first())
        .with_columns(pl.col("Description").fill_null(""))
        .collect(engine="in-memory")
    )


def is_undefined(integer_coded: Collection[str]) -> pl.Expr:
    """Whether a code is blank or UNDF, which both mean the undefined member."""
    return _folded(integer_coded) == undefined_code(integer_coded)


def undefined_code(integer_coded: Collection[str]) -> pl.Expr:
    is_integer = pl.col("Dimension").is_in(list(integer_coded))
    return pl.when(is_integer).then(pl.lit(UNDEFINED_NUMBER)).otherwise(pl.lit(UNDEFINED_CODE))


def _folded(integer_coded: Collection[str]) -> pl.Expr:
    code = pl.col("Code").str.to_uppercase()
    return (
        pl.when(code.is_in(["", UNDEFINED_CODE]))
        .then(undefined_code(integer_coded))
        .otherwise(code.str.replace(r"^0+([0-9]+)$", "$1"))
    )
