"""What is wrong with single rows: as a frame, as a reason for a hold, and as an error file."""

from collections.abc import Sequence
from hashlib import sha256

import polars as pl

from hr_platform.exports.headers import HEADERS

_SCHEMA = pl.Schema(
    {"line": pl.Int64, "column": pl.String, "reason": pl.String, "fingerprint": pl.String}
)
_NAMED_IN_A_REASON = 3
SSN_MASK = "***-**-****"
SSN = r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b"


def fault_rows(
    written: pl.DataFrame, header: str, reason: pl.Expr | pl.Series, value: pl.Expr
) -> pl.DataFrame:
    """A fault for each row that has a `reason`. Later files show the same one by its `value`."""
    return (
        written.with_columns(reason=reason)
        .drop_nulls("reason")
        .with_columns(
            column=pl.lit(header),
            fingerprint=pl.concat_str("PositionID", pl.lit(header), value, separator="\x1f"),
        )
        .select(*_SCHEMA, *(name for name in written.columns if name in HEADERS))
    )


def misfit_faults(misfits: pl.DataFrame) -> pl.DataFrame:
    """Any cell of such a row may be from a column that we do not load, so none is shown."""
    digests = [sha256(text.encode()).hexdigest() for text in misfits["text"]]
    return misfits.select(
        "line", column=pl.lit(""), reason="problem", fingerprint=pl.Series(digests, dtype=pl.String)
    )


def gather_faults(parts: list[pl.DataFrame], columns: list[str]) -> pl.DataFrame:
    """One frame in the order of the file, with the loaded `columns` under ADP's headers."""
    empty = pl.DataFrame(schema={**_SCHEMA, **dict.fromkeys(columns, pl.String)})
    faults = empty
    if found := [part for part in parts if part.height]:
        faults = (
            pl.concat([empty, *found], how="diagonal")
            .sort("line", maintain_order=True)
            .with_columns(pl.col(columns).fill_null(""))
        )
    return faults.rename({name: HEADERS[name] for name in columns})


def describe_faults(faults: pl.DataFrame) -> str:
    """The first few faults and a count of the rest. It quotes nothing from the file."""
    first = faults.head(_NAMED_IN_A_REASON).select("line", "column", "reason")
    parts = [
        f"line {line}, {column}: {reason}" if column else f"line {line}: {reason}"
        for line, column, reason in first.rows()
    ]
    if rest := faults.height - first.height:
        parts.append(f"and {rest:,} more")
    return "; ".join(parts)


def error_file(faults: pl.DataFrame | None, reasons: Sequence[str] = ()) -> bytes:
    """CSV for Excel: the `reasons` that concern the whole file, then the faults.

    An apostrophe keeps Excel from running a cell that starts like a formula.
    """
    parts = [_SCHEMA.to_frame(), pl.Series("reason", reasons, pl.String).to_frame()]
    rows = pl.concat(parts if faults is None else [*parts, faults], how="diagonal")
    shown = rows.drop("fingerprint").with_columns(
        # Cells that slid sideways in a spreadsheet leave a row of the right length.
        pl.exclude("line").str.replace_all(SSN, SSN_MASK).str.replace(r"^[-=+@\t\r]", "'$0")
    )
    return shown.write_csv(line_terminator="\r\n").encode("utf-8-sig")
