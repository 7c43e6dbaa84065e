"""ADP's five position statuses, and their spellings."""

import polars as pl

ENDED = ("Terminated", "Retired", "Deceased")
_STATUSES = ("Active", "Leave", *ENDED)
_NAMES = {status.lower(): status for status in _STATUSES} | {
    "leave of absence": "Leave",
    "on leave": "Leave",
}
_SPELLINGS = {
    spelling: status
    for name, status in _NAMES.items()
    for letter in status[0].lower()
    for spelling in (name, letter, f"{letter} - {name}", f"{letter}-{name}", f"{letter} – {name}")
}


def normalise_statuses(written: pl.Series) -> pl.Expr:
    """The column with ADP's statuses by their plain names, and any other as it is."""
    changes = {
        text: status
        for text in written.unique().drop_nulls()
        if (status := _SPELLINGS.get(" ".join(text.lower().split()), text)) != text
    }
    return pl.col(written.name).replace(changes) if changes else pl.col(written.name)
