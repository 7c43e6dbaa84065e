"""The one Python rule for who is employed. The marts state the same rule in SQL."""

from datetime import date

import polars as pl

_ENDED = ("Terminated", "Retired", "Deceased")
_STATUSES = ("Active", "Leave", *_ENDED)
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


# The day on which a position was last taken up; null if the row has neither date.
START = pl.max_horizontal("HireDate", "RehireDate")
# A Termination Date before the start belongs to an earlier spell, and ends nothing.
HAS_DATED_EXIT = (pl.col("TerminationDate") >= START.fill_null(date.min)).fill_null(False)


def normalise_statuses(written: pl.Series) -> pl.Expr:
    """Spell ADP's five statuses by their plain names, and leave any other as it is."""
    changes = {
        text: status
        for text in written.unique().drop_nulls()
        if (status := _SPELLINGS.get(" ".join(text.lower().split()), text)) != text
    }
    return pl.col(written.name).replace(changes) if changes else pl.col(written.name)


def has_leavers_status(rows: pl.DataFrame) -> pl.Expr:
    """Whether each of `rows` is Terminated, Retired or Deceased, however that is spelled."""
    return normalise_statuses(rows["PositionStatus"]).is_in(_ENDED)


def has_ended(rows: pl.DataFrame, day: date | pl.Expr) -> pl.Expr:
    """Whether each position is over when `day` ends, or was called off before it began.

    Dates decide. The status counts only where there is no usable Termination Date.
    """
    termination = pl.col("TerminationDate")
    is_called_off = (termination == START).fill_null(False)
    return (
        pl.when(HAS_DATED_EXIT)
        .then((termination <= day) | is_called_off)
        .otherwise(has_leavers_status(rows))
    )


def is_employed(rows: pl.DataFrame, day: date) -> pl.Expr:
    """Whether each position has begun, and has not ended, when `day` ends."""
    return (START.fill_null(date.min) <= day) & ~has_ended(rows, day)
