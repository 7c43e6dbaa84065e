"""Tells a file's format by its content, never by its name."""

from hr_platform.exports.delimited import open_delimited
from hr_platform.exports.grid import Grid, HeaderScore
from hr_platform.exports.limits import check_size
from hr_platform.exports.workbook import is_workbook, open_workbook


def open_grid(data: bytes, score: HeaderScore, separator: str | None = None) -> Grid | None:
    """The table in `data`, or None where no row near the top scores as its header."""
    check_size(len(data))
    if is_workbook(data):
        return open_workbook(data, score)
    return open_delimited(data, score, separator)
