"""What can be wrong with single rows, and how it is told: in a hold's reason and its error file.

A frame of faults has the columns line, column and reason, and then the cells of the row.
"""

import re
from collections.abc import Collection, Sequence

import polars as pl

from hr_platform.errors import first_few
from hr_platform.schema.tables import Width

FAULT_SCHEMA = pl.Schema({"line": pl.Int64, "column": pl.String, "reason": pl.String})
SSN = r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b"
SSN_MASK = "***-**-****"
_NAMED_IN_A_REASON = 3

# Some warehouses refuse this character, and others cut the text off at it.
NUL = r"\x00"
# The second and later bytes of a UTF-8 letter, as Windows-1252 shows them.
_TAIL = "[" + bytes(range(0x80, 0xC0)).decode("cp1252", "ignore") + "]"
# Letters in UTF-8 that were read as Windows-1252, such as `Ã©` and `â€™`.
GARBLED = f"[Â-Å]{_TAIL}|Æ[¡°]|È[˜™š›]|[à-ð]{_TAIL}{{2}}|[Â-ï]{_TAIL}[Â-ß]{_TAIL}"
# Stands in a workbook's cell whose formula has no result.
UNCALCULATED = "#UNCALCULATED"
EXCEL_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")
FAILED_FORMULAS = (*EXCEL_ERRORS, UNCALCULATED)
BAD_TEXT = {
    UNCALCULATED: "a formula that was never calculated (open the file in Excel and save it)",
    NUL: "holds a NUL character",
    GARBLED: "garbled, since the file mixes UTF-8 with another encoding",
}


def bad_text_in(rows: pl.Series, encoding: str = "utf_8") -> frozenset[str]:
    """The patterns of BAD_TEXT that some row matches.

    Only Windows-1252 can garble a file: it is the one encoding that accepts UTF-8's bytes too.
    """
    patterns = [NUL, GARBLED] if encoding == "cp1252" else [NUL]
    return frozenset(each for each in patterns if rows.str.contains(each).any())


def ungarbled(text: str) -> str:
    """The text with its garbled letters put right, so that an erasure knows a name in it."""
    if not re.search(GARBLED, text):
        return text
    return re.sub(f"[Â-ð]{_TAIL}+", lambda m: m[0].encode("cp1252").decode(errors="ignore"), text)


def text_problems(
    cells: pl.Series, width: Width, bad_text: Collection[str]
) -> dict[str, pl.Series]:
    """For each reason why text may not be stored, which of the `cells` it applies to."""
    problems = {why: cells.str.contains(each) for each, why in BAD_TEXT.items() if each in bad_text}
    # Bytes are far quicker to count than characters, and never fewer.
    lengths = cells.str.len_bytes()
    if (lengths > width.size).any():
        lengths = lengths if width.unit == "bytes" else cells.str.len_chars()
        problems[f"longer than {width.size:,} {width.unit}"] = lengths > width.size
    return problems


def describe_faults(faults: pl.DataFrame) -> str:
    """Name the first few faults and count the rest. It quotes no cell, so it is safe to mail."""
    first = faults.head(_NAMED_IN_A_REASON).select("line", "column", "reason")
    parts = [
        f"line {line}, {column}: {reason}" if column else f"line {line}: {reason}"
        for line, column, reason in first.rows()
    ]
    return first_few(parts, _NAMED_IN_A_REASON, "; ", total=faults.height)


def error_file(faults: pl.DataFrame | None, reasons: Sequence[str] = ()) -> bytes:
    """CSV for Excel: the `reasons` that concern the whole file, then the faults.

    An apostrophe keeps Excel from running a cell that starts like a formula.
    """
    parts = [FAULT_SCHEMA.to_frame(), pl.Series("reason", reasons, pl.String).to_frame()]
    rows = pl.concat(parts if faults is None else [*parts, faults], how="diagonal")
    shown = rows.drop("fingerprint", strict=False).with_columns(
        # Cells that slid sideways in a spreadsheet leave a row of the right length.
        pl.exclude("line").str.replace_all(SSN, SSN_MASK).str.replace(r"^[-=+@\t\r]", "'$0")
    )
    return shown.write_csv(line_terminator="\r\n").encode("utf-8-sig")
