"""How large a file may be, and the error for a file of which nothing can be loaded."""

from hr_platform.errors import PlatformError

MAX_BYTES = 2 * 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_LINE_BYTES = 2**20
# No large table packs this well, so a bomb is known long before it reaches MAX_BYTES.
MAX_PACKING_RATIO = 500
_SMALL_BYTES = 64 * 2**20


class UnreadableFile(PlatformError):
    """Nothing in the file can be loaded. The message is the reason for its hold."""


class EmptyFile(UnreadableFile):
    """The file has no value at all. An export is held for it, and a feed's file adds no rows."""

    def __init__(self) -> None:
        super().__init__("it is empty; export it again")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadableFile("it is past the limit of 2 GiB; export fewer columns")


def check_unpacked_size(size: int, packed: int) -> None:
    if size > min(MAX_BYTES, max(_SMALL_BYTES, packed * MAX_PACKING_RATIO)):
        raise UnreadableFile(
            f"unpacked, it is past the limit of 2 GiB, or of {MAX_PACKING_RATIO} times its packed "
            "size; export fewer columns, as CSV"
        )


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise UnreadableFile(
            f"it is past the limit of {MAX_ROWS:,} rows; export one row for each position"
        )


def check_columns(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UnreadableFile(
            f"it is past the limit of {MAX_COLUMNS:,} columns; remove those that are not loaded"
        )


def check_line(size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise UnreadableFile(
            "it is past the limit of 1 MiB in one line or cell; export it again as CSV or .xlsx"
        )
