"""Blanks erased people in the bytes of an export, or of its error file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Literal

import polars as pl

from hr_platform.adp.associates import find_shared_ids, name_mapping
from hr_platform.adp.attribute_headers import indexes_of
from hr_platform.adp.export import read_export
from hr_platform.adp.headers import (
    CATEGORY_WORDS,
    Header,
    HeaderMatcher,
    ReadOptions,
    whole_name_indexes,
)
from hr_platform.adp.headings import named_rows, sort_rows, unproven_rows
from hr_platform.adp.slid_rows import ERASED_CELL, SlideFinder
from hr_platform.privacy.digests import Digests, has_digest, name_words_found_in, words_of
from hr_platform.privacy.editing import LINES_OF_ROW, Edit, Edits, edited
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.loose_rows import OtherPeople, blank_outside, blank_unaligned, named_in
from hr_platform.privacy.people import IDENTITY_COLUMNS, Targets, details_in, find_targets
from hr_platform.readers.faults import FAILED_FORMULAS, FAULT_SCHEMA, SSN, SSN_MASK, UNCALCULATED
from hr_platform.readers.formats import open_grids
from hr_platform.readers.grid import Grid, without_lines
from hr_platform.readers.ids import has_id
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.packing import unpack
from hr_platform.readers.values import read_dates
from hr_platform.schema.attributes import BUILT_IN
from hr_platform.schema.tables import Schema, header_key

Role = Literal["accepted", "undecided", "error file"]

UNSEARCHABLE = "its IDs are formulas that were never calculated"

# Headers that we do not load, as header_key spells them.
_ABOUT_A_MANAGER = re.compile("reportsto|manager|supervisor|approver|lead")
_DIRECT_MANAGERS_DETAIL = re.compile("^reportsto.*(name|mail|phone|mobile)")
_ASSOCIATE, _POSITION, _LINE = pl.col("AssociateID"), pl.col("PositionID"), pl.col("line")


@dataclass(frozen=True)
class Columns:
    """What each of a file's columns is to an erasure, as sets of indexes."""

    # On their own row: the columns that are always blanked, and those that stay.
    details: set[int]
    kept: set[int]
    # The direct manager's name and contacts, and any column that we do not load about a manager.
    manager: set[int]
    about_managers: set[int]
    associate: set[int]
    # In a file that was not accepted, a cell may stand under the wrong header.
    may_have_slid: bool


class ExportFile:
    """An export, opened so that people can be looked up in it and blanked."""

    def __init__(
        self, schema: Schema, data: bytes, options: ReadOptions, day: date, role: Role
    ) -> None:
        """Raises UnreadableFile where the file has no header to go by."""
        matcher = HeaderMatcher(schema, options.aliases, options.codes_categories)
        self._schema = schema
        self._data = data
        self._file = unpack(data)
        self._options = options
        self._day = day
        self._role = role
        grids = open_grids(self._file.content, matcher.score, None, options.sheet)
        if not grids:
            raise UnreadableFile("it has no Position ID column")
        self._tables = [_Table(matcher, grid, options, day, role) for grid in grids]
        self.rows = pl.concat(
            each.rows.select(*IDENTITY_COLUMNS, "WholeName", "WrittenID") for each in self._tables
        )

    def impersonal_cells(self, is_theirs: pl.Expr) -> set[str]:
        """The IDs, dates and codes on a person's rows, as this file writes them."""
        return set().union(*(each.impersonal_cells(is_theirs) for each in self._tables))

    def still_erased(self, erased: Sequence[Erased], day: date | None) -> Sequence[Erased]:
        """The erased people whom this file does not show as employed again."""
        return find_targets(
            pl.concat(e.identities for e in self._tables).lazy(), erased, day
        ).people

    def blanked(self, erased: Sequence[Erased], day: date | None = None) -> bytes:
        """The file without the erased people's details. The same object, if it has none."""
        content = self._file.content
        # A row with an unusual ID and no dates would pass for a heading if it were left empty.
        for filler in ("", "-"):
            new = edited(content, [each.edits(erased, day, filler) for each in self._tables])
            if new is content:
                return self._data
            if self._role != "accepted" or self._gives_the_same_facts(new):
                return self._file.repacked(new)
        raise UnreadableFile("blanking it would change how its rows are read")

    def _gives_the_same_facts(self, new: bytes) -> bool:
        schema = self._schema

        def facts(data: bytes) -> pl.DataFrame:
            rows = read_export(schema, data, self._options, self._day).rows
            restricted = schema.restricted_in(rows.columns)
            return rows.drop(*details_in(schema.snapshot), "ManagerName", *restricted)

        return facts(self._file.content).equals(facts(new))


class _Table:
    """A file's table, or one of a workbook's. Its IDs and dates are read as a load reads them."""

    def __init__(
        self, matcher: HeaderMatcher, grid: Grid, options: ReadOptions, day: date, role: Role
    ) -> None:
        snapshot = matcher.schema.snapshot
        self._schema = matcher.schema
        self._options = options
        self._grid = grid
        self._role = role
        self._details = details_in(snapshot)
        self._mappings = matcher.mappings(grid.header)
        self._loaded = self._indexes(*self._mappings)
        self._about_managers = self._unloaded(_ABOUT_A_MANAGER.search)
        whole_names = set(whole_name_indexes(grid.header))
        slides = SlideFinder(grid.header, self._mappings, options.attributes)
        wanted = self._loaded.union(self._about_managers, whole_names, slides.indexes)
        blocks = list(grid.blocks(sorted(wanted)))
        self._malformed_rows = pl.concat(block.malformed_rows for block in blocks)
        written = pl.concat(block.rows for block in blocks)

        mappings = self._mappings | name_mapping(grid.header, self._mappings)
        named = named_rows(written, mappings)
        cells, no_rows = named.drop("text"), self._malformed_rows.clear()
        others = sort_rows(grid, mappings, cells, unproven_rows(named), no_rows)
        self._not_positions = pl.concat(each["line"] for each in others)
        shared = find_shared_ids(without_lines(cells, self._not_positions))
        cells, _ = shared.blank_in(cells)

        def column(name: str) -> pl.Series | pl.Expr:
            return cells[name] if name in cells else pl.lit("")

        as_written = named["AssociateID"] if "AssociateID" in named else pl.lit("")
        rows = written.with_columns(
            WholeName=pl.col(str(min(whole_names))) if whole_names else pl.lit(""),
            SharedID=as_written,
            WrittenID=as_written,
            **{
                name: column(name)
                for name in (*IDENTITY_COLUMNS, "ManagerName", "ManagerPositionID")
            },
        )
        self._has_unknown_rows = not rows.filter(
            _POSITION == UNCALCULATED, _ASSOCIATE.is_in(["", UNCALCULATED]), ~self._is_no_position
        ).is_empty()
        days = [name for name in snapshot.names_of("date") if name in IDENTITY_COLUMNS]
        texts = pl.concat(rows[name].unique() for name in days).unique()
        dates = read_dates(texts, texts.clear(), options.date_order, day, epoch=grid.epoch)
        is_misread = pl.any_horizontal(
            dates.lookup(pl.col(e), "problem").is_not_null() for e in days
        )
        slid = pl.concat([slides.lacking(rows.filter(is_misread)), slides.strays(written)])["line"]
        self._slid = slid if options.drops_slid_rows else slid.clear()
        self.rows = rows.with_columns(
            *(dates.lookup(pl.col(name), "date") for name in days),
            pl.col(
                name for name in IDENTITY_COLUMNS if name not in days and name != "PositionID"
            ).replace(dict.fromkeys(FAILED_FORMULAS, "")),
            pl.when(pl.col("SharedID").is_in(shared.by_name.implode())).then("SharedID"),
        ).with_columns(_ASSOCIATE.replace(SSN_MASK, ""))

    @property
    def identities(self) -> pl.DataFrame:
        return self.rows.select(*IDENTITY_COLUMNS, "WholeName", "ManagerName", "ManagerPositionID")

    @property
    def _is_no_position(self) -> pl.Expr:
        return _LINE.is_in(self._not_positions.implode())

    def impersonal_cells(self, is_theirs: pl.Expr) -> set[str]:
        indexes = self._loaded - self._indexes(*self._details, "ManagerName")
        theirs = self.rows.filter(is_theirs).select(*map(str, indexes))
        return {cell for cells in theirs for cell in cells} - {""}

    def edits(self, erased: Sequence[Erased], day: date | None, filler: str) -> Edits:
        """The edit of each row that concerns them. Their own cells become `filler`."""
        if self._has_unknown_rows:
            raise UnreadableFile(UNSEARCHABLE)
        targets = find_targets(self.identities.lazy(), erased, day)
        # Until a renamed header has its alias, its dates and codes are in a column we do not load.
        spared = [each.impersonal for each in erased if self._role == "undecided"]
        row = RowEdits(self._columns(), targets, frozenset().union(*spared), filler)
        has_no_id = self._is_no_position | pl.all_horizontal(
            ~pl.col("PositionID", "AssociateID").str.contains(r"^[^\s:]+$")
        )
        names_them = [
            pl.col(cells.name).is_in(
                [c for c in cells.unique() if name_words_found_in(c, targets.marks)]
            )
            for cells in self.rows.select(*map(str, self._about_managers))
        ]
        edits: dict[int, tuple[int, Edit]] = {}
        for is_meant, edit in (
            (has_no_id, row.unaligned),
            (pl.any_horizontal(False, *names_them), row.naming_them),
            (targets.names_as_manager, row.reporting_to_them),
            (targets.is_own, row.own),
            (
                targets.is_own & targets.names_as_manager,
                lambda cells: row.reporting_to_them(row.own(cells)),
            ),
            (targets.is_own & _LINE.is_in(self._slid.implode()), row.slid),
        ):
            for line, count in self.rows.filter(is_meant).select("line", LINES_OF_ROW).rows():
                edits[line] = (count, edit)
        for line, count in self._sharing_an_id(erased, targets).select("line", LINES_OF_ROW).rows():
            edits[line] = (count, row.without_associate_id(edits.get(line, (count, list))[1]))
        for line, count in self._malformed_rows.select("line", LINES_OF_ROW).rows():
            edits |= dict.fromkeys(range(line, line + count), (1, row.unaligned))
        others = OtherPeople.listed_in(self.rows.filter(~targets.is_own, ~self._is_no_position))
        outside = partial(blank_outside, marks=targets.marks, others=others, edit=row.unaligned)
        return Edits(self._grid, edits, outside)

    def _sharing_an_id(self, erased: Sequence[Erased], targets: Targets) -> pl.DataFrame:
        """The rows whose Associate ID is an erased person's and somebody else's.

        That ID is read as blank because the names differ. Without their name it would merge them.
        """
        sharing = self.rows.drop_nulls("SharedID")
        is_theirs = targets.is_own.any().over("SharedID")
        unplaced = [each.associate_id for each in erased if not each.positions]
        if sharing.filter(~is_theirs, has_id(pl.col("SharedID"), unplaced)).height:
            raise UnreadableFile("several people in it have that Associate ID; give a Position ID")
        return sharing.filter(is_theirs)

    def _columns(self) -> Columns:
        also_kept = {header_key(self._options.timestamp_column or "")} - {""}
        if self._role == "error file":
            also_kept.update(FAULT_SCHEMA)
        open_cells, restricted_cells = self._attribute_indexes()
        details = self._indexes(*self._details) | (restricted_cells - open_cells - self._loaded)
        return Columns(
            details=details,
            kept=(self._loaded | open_cells) - details | self._unloaded(also_kept.__contains__),
            manager=self._indexes("ManagerName") | self._unloaded(_DIRECT_MANAGERS_DETAIL.search),
            about_managers=self._about_managers,
            associate=self._indexes("AssociateID"),
            may_have_slid=self._role != "accepted",
        )

    def _attribute_indexes(self) -> tuple[set[int], set[int]]:
        """The columns that open figures come from, now or after a reread, and the restricted."""
        header, schema = self._grid.header, self._schema
        known = [*BUILT_IN.values(), *schema.attributes, *self._options.attributes]
        restricted = schema.restricted_in(each.name for each in known)
        return (
            indexes_of(header, (each for each in known if each.name not in restricted))
            | set(Header(header).find(CATEGORY_WORDS)),
            indexes_of(header, (each for each in known if each.name in restricted)),
        )

    def _indexes(self, *names: str) -> set[int]:
        return {i for name in names if name in self._mappings for i in self._mappings[name].indexes}

    def _unloaded(self, matches: Callable[[str], object]) -> set[int]:
        keys = enumerate(map(header_key, self._grid.header))
        return {index for index, key in keys if matches(key)} - self._loaded


@dataclass(frozen=True)
class RowEdits:
    """The edit for each kind of row, by its relation to the erased people."""

    columns: Columns
    targets: Targets
    # Digests of the values that stay in a column that we do not load.
    spared: Digests
    filler: str

    def own(self, cells: list[str]) -> list[str]:
        """Their own row keeps its IDs, dates, codes and open attributes, and nothing else."""
        columns, ids = self.columns, self.targets.ids | self.targets.positions
        named = named_in(cells, self.targets.marks) if columns.may_have_slid else set()

        def stays(index: int, cell: str) -> bool:
            if index not in columns.kept:
                return index not in columns.details and has_digest(self.spared, cell)
            is_detail = named.issuperset(words_of(cell)) or re.fullmatch(SSN, cell)
            return not (columns.may_have_slid and is_detail) or cell in ids

        return [cell if stays(i, cell) else cell and self.filler for i, cell in enumerate(cells)]

    def slid(self, cells: list[str]) -> list[str]:
        """If their row slid sideways, it keeps only its IDs, and is marked to stay left out."""
        ids = self.targets.ids | self.targets.positions
        return [cell if not cell or cell in ids else ERASED_CELL for cell in cells]

    def reporting_to_them(self, cells: list[str]) -> list[str]:
        """A row that reports to them loses its manager's name and contacts."""
        return self.naming_them(
            ["" if i in self.columns.manager else c for i, c in enumerate(cells)]
        )

    def naming_them(self, cells: list[str]) -> list[str]:
        """A row that names them in any column about managers loses those cells."""
        about_managers, marks = self.columns.about_managers, self.targets.marks
        return [
            "" if index in about_managers and name_words_found_in(cell, marks) else cell
            for index, cell in enumerate(cells)
        ]

    def without_associate_id(self, edit: Edit) -> Edit:
        """Make an edit blank the row's Associate ID too."""
        indexes = self.columns.associate
        return lambda cells: edit(["" if i in indexes else c for i, c in enumerate(cells)])

    def unaligned(self, cells: list[str]) -> list[str]:
        """A title, a total or a malformed row, whose cells no header explains."""
        targets = self.targets
        own_ids = targets.ids if self.columns.associate else targets.ids | targets.positions
        return blank_unaligned(cells, targets.marks, own_ids, targets.positions)
