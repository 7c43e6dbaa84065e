"""The kinds of list. They stand apart so that `--help` can name them without loading Polars."""

from enum import StrEnum


class ListKind(StrEnum):
    ROSTER = "roster"
    HIRES = "hires"
    LEAVERS = "leavers"
    MOVES = "moves"
    RESTATEMENTS = "restatements"
    FIXES = "fixes"
