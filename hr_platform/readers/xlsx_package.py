"""What an .xlsx holds beside its values, read from its XML since the parser does not tell."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from xml.etree import ElementTree

from hr_platform.readers import limits
from hr_platform.readers.currency_formats import currency_in
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.packing import WORKBOOK_PART

# The parser holds every cell between a sheet's corners, so one far-off value costs gigabytes.
_SMALL_AREA = 5_000_000
_MOST_AREA_PER_VALUE = 20

_TAG = rb"<(?:\w+:)?"
_ADDRESS = rb"""\br=["']([A-Z]+)(\d+)["']"""
_FILLED_CELL = re.compile(_TAG + rb"c\s[^>]*?" + _ADDRESS + rb"[^>]*(?<!/)>")
_ANY_FORMULA = re.compile(rb"[<:]f[\s>]")
# A cell's attributes and the tag of its value, where it has a formula and no value but perhaps 0.
_FORMULA_WITHOUT_VALUE = re.compile(
    rb"%bc\b([^>]*)>\s*%bf\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*(%bv\s*/>|%bv>(0?)</[^>]*>)?\s*</"
    % ((_TAG,) * 4)
)
_STYLED_CELL = _TAG + rb"""c\s(?=[^>]*?\bs=["'](%b)["'])[^>]*?""" + _ADDRESS
_STYLES_PART = "xl/styles.xml"
_MERGE = re.compile(_TAG + rb"""mergeCell\s[^>]*?\bref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")


class Merge(NamedTuple):
    """The first column of a merged range. Rows and columns count from 0."""

    column: int
    top: int
    bottom: int


@dataclass(frozen=True)
class SheetLayout:
    merges: list[Merge] = field(default_factory=list)
    # The row and column of each formula that was never calculated.
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    # The row, the column and the currency of each cell whose format shows one.
    currencies: list[tuple[int, int, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Package:
    sheets: dict[str, SheetLayout]
    counts_from_1904: bool


def read_package(data: bytes) -> Package:
    """Scan a workbook before it is parsed. Refuses one that would take too much memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        limits.check_unpacked_size(sum(part.file_size for part in package.infolist()), len(data))
        book = ElementTree.fromstring(package.read(WORKBOOK_PART))
        links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        is_fresh = _is_set(book, "calcPr", "fullCalcOnLoad")
        layouts, currencies = {}, _currency_styles(package)
        for part in package.infolist():
            if part.filename.lower().endswith(".xml"):
                with package.open(part) as xml:
                    layouts[_part_key(part.filename)] = _scan(xml, currencies, is_fresh=is_fresh)
    parts = {link.get("Id"): _part_key(link.get("Target", "")) for link in links}
    sheets = {
        sheet.attrib["name"]: layouts.get(parts[link], SheetLayout())
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for name, link in sheet.items()
        if name.endswith("}id") and link in parts
    }
    return Package(sheets, _is_set(book, "workbookPr", "date1904"))


def _currency_styles(package: zipfile.ZipFile) -> dict[bytes, str]:
    """The currency of each style that shows one, by the number that cells know it by."""
    if _STYLES_PART not in package.namelist():
        return {}
    styles = ElementTree.fromstring(package.read(_STYLES_PART))
    formats = {
        each.get("numFmtId"): currency_in(each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        b"%d" % number: currency
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (currency := formats.get(style.get("numFmtId")))
    }


def _is_set(book: ElementTree.Element, tag: str, flag: str) -> bool:
    return any(each.get(flag) in ("1", "true") for each in book.iterfind(f"{{*}}{tag}"))


def _part_key(path: str) -> str:
    """A link gives a part's path from the root or from `xl/`, in any letter case."""
    return path.lower().removeprefix("/").removeprefix("xl/")


def _scan(xml: IO[bytes], currencies: Mapping[bytes, str], *, is_fresh: bool) -> SheetLayout:
    """Measure a sheet by its cells' addresses, since the size that it declares may be wrong."""
    layout = SheetLayout()
    values = rows = columns = 0
    for piece in _pieces(xml):
        if addresses := _FILLED_CELL.findall(piece):
            letters, numbers = zip(*addresses, strict=True)
            values += len(addresses)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *(_column_index(each) + 1 for each in set(letters)))
            limits.check_columns(columns)
            limits.check_rows(rows - 1)
        if _ANY_FORMULA.search(piece):
            layout.uncalculated.extend(_uncalculated(piece, is_fresh=is_fresh))
        if currencies:
            layout.currencies.extend(
                (int(row) - 1, _column_index(column), currencies[style])
                for style, column, row in re.findall(_STYLED_CELL % b"|".join(currencies), piece)
            )
        if b"mergeCell" in piece:
            layout.merges.extend(
                Merge(_column_index(column), int(top) - 1, int(bottom) - 1)
                for column, top, bottom in _MERGE.findall(piece)
            )
    if rows * columns > max(_SMALL_AREA, values * _MOST_AREA_PER_VALUE):
        raise UnreadableFile(
            f"a sheet reaches row {rows:,} and column {columns:,} but is nearly empty, which is "
            "past the limit; clear the stray cells, or save it as CSV"
        )
    return layout


def _pieces(xml: IO[bytes]) -> Iterator[bytes]:
    """The XML in pieces that end with a whole cell or, where they have none, a whole tag."""
    rest = b""
    while piece := xml.read(limits.MAX_LINE_BYTES):
        text = rest + piece
        last_tag = max(text.rfind(b"<"), 0)
        limits.check_line(len(text) - last_tag)
        last_cell = max(text.rfind(b"</c>"), text.rfind(b":c>"))
        end = text.index(b">", last_cell) + 1 if last_cell >= 0 else last_tag
        yield text[:end]
        rest = text[end:]
    yield rest


def _uncalculated(piece: bytes, *, is_fresh: bool) -> Iterator[tuple[int, int]]:
    """The places of the formulas that have no result.

    A program that cannot calculate writes nothing, or writes 0 and asks Excel to calculate on
    opening (`is_fresh`). In any other workbook, 0 and an empty text are results.
    """
    for attributes, value_tag, zero in _FORMULA_WITHOUT_VALUE.findall(piece):
        is_result = zero or (value_tag and re.search(rb"""\bt=["']str["']""", attributes))
        is_false = zero and re.search(rb"""\bt=["']b["']""", attributes)
        if is_false or (is_result and not is_fresh):
            continue
        if not (address := re.search(_ADDRESS, attributes)):
            raise UnreadableFile(
                "it has formulas that were never calculated; open it in Excel and save it"
            )
        yield int(address[2]) - 1, _column_index(address[1])


def _column_index(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
