"""A text file of any encoding and line ending, as pieces of UTF-8 that end with a whole line."""

import codecs
import io
import re
import struct
from collections.abc import Iterator

import charset_normalizer
import pyarrow as pa

from hr_platform.exports.limits import MAX_LINE_BYTES, UnreadableExport, check_line

PIECE_BYTES = 6 * 2**20
_SAMPLE_BYTES = 2**16
_LONE_CARRIAGE_RETURN = re.compile(rb"\r[^\r\n]")
# Letters in UTF-8 that make no sense as Windows-1252, which would read them as `Ã©` or `â€™`.
_UTF_8_LETTER = re.compile(
    rb"[\xc2-\xef](?:(?<=[\xc2-\xc5])[\x80-\xbf]|(?<=[\xe0-\xef])[\x80-\xbf]{2}"
    rb"|[\x80-\xbf][\xc2-\xdf][\x80-\xbf])"
)
_NOT_TEXT = (
    "it is not a workbook, nor text in UTF-8, UTF-16 or Windows-1252; "
    "export it again as CSV or .xlsx"
)


class Text:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.encoding = _encoding(data)
        has_old_line_ends = _LONE_CARRIAGE_RETURN.search(data, 0, _SAMPLE_BYTES)
        self._is_ready = self.encoding == "utf_8" and not has_old_line_ends

    @property
    def newline(self) -> str:
        """The `newline` with which Python's `io` splits this text into the lines that we count."""
        return "\n" if self._is_ready else ""

    def whole(self) -> str:
        return b"".join(self.pieces()).decode()

    def count_lines(self) -> int:
        """An upper bound, found without decoding."""
        return self._data.count(b"\n") + (0 if self._is_ready else self._data.count(b"\r")) + 1

    def pieces(self) -> Iterator[bytes]:
        source = io.BytesIO(self._data)
        source.seek(len(codecs.BOM_UTF8) if self._data.startswith(codecs.BOM_UTF8) else 0)
        if self._is_ready:
            while piece := source.read(PIECE_BYTES):
                rest = source.readline(MAX_LINE_BYTES + 1)
                check_line(len(rest))
                yield piece + rest
            return
        decoded = io.TextIOWrapper(source, self.encoding)
        try:
            while start := decoded.read(PIECE_BYTES):
                end = decoded.readline(MAX_LINE_BYTES + 1)
                check_line(len(end))
                yield (start + end).encode()
        except UnicodeError:
            pass  # The error holds the file's bytes, so ours must not be chained to it.
        else:
            return
        raise UnreadableExport(_NOT_TEXT)


def _encoding(data: bytes) -> str:
    # UTF-16 without accents or a byte-order mark is valid UTF-8 too, but for its NULs.
    if b"\0" not in data[:2] and _is_utf_8(data):
        return "utf_8"
    match = charset_normalizer.from_bytes(
        data[:_SAMPLE_BYTES].removeprefix(codecs.BOM_UTF8),
        cp_isolation=["utf_16", "utf_16_le", "utf_16_be", "cp1252"],
        threshold=1.0,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise UnreadableExport(_NOT_TEXT)
    if match.encoding == "cp1252" and _UTF_8_LETTER.search(data):
        raise UnreadableExport(
            "it mixes UTF-8 with another encoding, or is cut in the middle of a letter, so names "
            "would be garbled; export it again"
        )
    return match.encoding


def _is_utf_8(data: bytes) -> bool:
    """Arrow checks the bytes where they lie; decoding would copy them."""
    # An array of Arrow's own would start its allocator, which reserves a gigabyte.
    ends = pa.py_buffer(struct.pack("=qq", 0, len(data)))
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
