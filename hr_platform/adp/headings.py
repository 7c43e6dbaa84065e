"""Tells an export's positions from the headings, subtotals and footers among them.

A row is *proven* to be a position by an ID with a hire date, a status or many values. The few
others are compared with the proven ones. A *label* is any heading, subtotal or note.
"""

from dataclasses import dataclass, field

import polars as pl

from hr_platform.adp.headers import OWN_NAMES, ColumnMapping, whole_name_indexes
from hr_platform.readers.faults import FAILED_FORMULAS
from hr_platform.readers.grid import MALFORMED_SCHEMA, Grid, without_lines
from hr_platform.readers.labels import (
    CODE,
    LABEL,
    NUMBER,
    PAGE_NOTE,
    RULED_LINE,
    STARTS_WITH_TOTAL,
    SUBTOTAL,
    SUM_WORD,
    TOTAL_LABEL,
    any_text,
    cell_at,
    may_be_a_label,
    with_cells,
)
from hr_platform.readers.values import without_nulls
from hr_platform.schema.employment import has_leavers_status, normalise_statuses

UNCLEAR = "neither a position like the others nor a heading; complete the row, or remove it"

# NULL is not blanked in these, since Null is a surname.
_NAMES = (*OWN_NAMES, "ManagerName")
_DATE = r"[0-9][-/. ].*[-/. ]|^(?:19|20)[0-9]{6}$"
# A heading has no more cells of text than this.
_MOST_TEXTS = 3
_TEXT, _ID, _TEXTS = pl.col("text"), pl.col("PositionID"), pl.col("texts")
_IS_CAPITALS = _ID.str.contains(r"^[^\s\p{Ll}]+$")
_TEXT_COUNT = _TEXTS.list.len()
_IS_CODE, _IS_NUMBER = _ID.str.contains(CODE), _ID.str.contains(NUMBER)


def named_rows(rows: pl.DataFrame, mappings: dict[str, ColumnMapping]) -> pl.DataFrame:
    """`line`, `text`, and each mapped column under its name, with NULL as blank."""
    columns = {name: str(mapping.indexes[0]) for name, mapping in mappings.items()}
    return _without_nulls(rows.select("line", "text", **columns), mappings)


def _without_nulls(rows: pl.DataFrame, mappings: dict[str, ColumnMapping]) -> pl.DataFrame:
    # One search of the rows is quicker than one of each column.
    if not rows["text"].str.contains("(?i)null").any():
        return rows
    return without_nulls(rows, [name for name in mappings if name not in _NAMES])


def unproven_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that do not prove themselves to be positions."""
    if "HireDate" in rows:
        # Many rows share a date, so each is looked at once.
        days = rows["HireDate"].unique()
        undated = days.filter(~days.str.contains(_DATE))
        is_undated = pl.col("HireDate").is_in(undated.implode()) if undated.len() else False
        rows = rows.filter(~_IS_CODE | is_undated)
    if rows.is_empty():
        return rows.clear()
    filled = pl.sum_horizontal(pl.exclude("line", "text") != "")
    # A number may be a count, and any other odd ID a caption beside a date.
    rows = rows.filter(
        ~(_IS_CODE & ~_IS_NUMBER & ((filled > 2 * _MOST_TEXTS) | _has_date_or_status(rows)))
    )
    has_id = (filled > 2) & (_ID != "") & ~_ID.str.contains(LABEL)
    return rows.filter(~(has_id & _has_date_or_status(rows)))


def sort_rows(
    grid: Grid,
    mappings: dict[str, ColumnMapping],
    cells: pl.DataFrame,
    unproven: pl.DataFrame,
    malformed: pl.DataFrame,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Find the labels, as `line` and `text`, and the rows in doubt, as MALFORMED_SCHEMA.

    `cells` are all the well-formed rows, and `unproven` those of them that `unproven_rows` gave.
    """
    totals = pl.concat([_totals(cells, unproven), _short_totals(grid, malformed)])
    unproven, malformed = (without_lines(each, totals["line"]) for each in (unproven, malformed))
    if unproven.is_empty() and malformed.is_empty():
        return totals.sort("line"), MALFORMED_SCHEMA.to_frame()
    known = _known_rows(without_lines(cells, totals["line"]), unproven, len(grid.header))
    # An ID like the others settles it, unless it is a number and so may be a count.
    may_be_a_count = _IS_NUMBER & (_TEXT.str.contains(SUM_WORD) | known.are_proven)
    unproven = unproven.filter(~known.has_like("PositionID") | may_be_a_count)
    rows = with_cells(grid, pl.concat([unproven.select("line", "text"), malformed], how="diagonal"))
    rows = rows.with_columns(
        cell_at(each.indexes[0]).alias(name) for name, each in mappings.items()
    )
    rows = _without_nulls(rows, mappings)
    rows = _with_signs(grid, rows.sort("line"), known).with_columns(
        is_label=_is_label(known) & may_be_a_label(), is_row=_is_row(known)
    )
    labels = rows.filter("is_label").select("line", "text")
    unclear = rows.filter(~pl.col("is_label"), ~pl.col("is_row"), pl.col("problem").is_null())
    return pl.concat([totals, labels]).sort("line"), unclear.select(
        "line", "text", problem=pl.lit(UNCLEAR)
    )


def _has_date_or_status(rows: pl.DataFrame) -> pl.Expr:
    signs = [pl.col(n).str.contains(_DATE) for n in ("HireDate", "TerminationDate") if n in rows]
    if "PositionStatus" in rows:
        is_employed = normalise_statuses(rows["PositionStatus"]).is_in(["Active", "Leave"])
        signs += [is_employed, has_leavers_status(rows)]
    return pl.any_horizontal(False, *signs)


def _is_note(text: pl.Expr) -> pl.Expr:
    return text.str.contains(TOTAL_LABEL) | text.str.contains(PAGE_NOTE)


def _totals(cells: pl.DataFrame, unproven: pl.DataFrame) -> pl.DataFrame:
    """Find ADP's totals: labelled rows with no Position ID of their own, status or hire date."""
    notes = unproven.filter(_is_note(_TEXT))
    if notes.is_empty():
        return notes.select("line", "text")
    repeating = cells.select("line", "PositionID").filter(_ID.shift() == _ID)["line"]
    has_no_id = (
        (_ID == "")
        | pl.col("line").is_in(repeating.implode())
        | _is_note(_ID)
        # A sum or a count beside the label.
        | (_IS_NUMBER & _TEXT.str.contains(STARTS_WITH_TOTAL))
    )
    signs_of_a_person = [
        pl.col(name).str.contains(pattern) & ~pl.col(name).str.contains(TOTAL_LABEL)
        for name, pattern in (("PositionStatus", r"^\p{L}"), ("HireDate", _DATE))
        if name in notes
    ]
    return notes.filter(has_no_id, ~pl.any_horizontal(False, *signs_of_a_person)).select(
        "line", "text"
    )


def _short_totals(grid: Grid, malformed: pl.DataFrame) -> pl.DataFrame:
    """Find the totals among malformed rows. An employee's can say Total too, among many words."""
    has_few_words = _TEXT.str.count_matches(r"\p{L}[^,;\t|]*") <= max(3, len(grid.header) // 5)
    return malformed.filter(_is_note(_TEXT), has_few_words).select("line", "text")


@dataclass(frozen=True)
class _Known:
    """The rows that show what a position looks like in this file."""

    rows: pl.DataFrame
    # False where most rows are unproven, so that only the shape of their IDs is evidence.
    are_proven: bool
    _shapes: dict[str, list[str]] = field(default_factory=dict)

    def has_like(self, name: str, cell: pl.Expr | None = None) -> pl.Expr:
        """Whether a cell is shaped like one in the column `name`, give or take a character."""
        if name not in self.rows:
            return pl.lit(False)
        if name not in self._shapes:
            own = pl.col(name)
            found = self.rows.select(own.filter(own != "")).select(
                shape=_shape(own), length=own.str.len_chars()
            )
            self._shapes[name] = [
                f"{shape} {length + off}"
                for shape, length in found.unique().rows()
                for off in (-1, 0, 1)
            ]
        cell = pl.col(name) if cell is None else cell
        return pl.format("{} {}", _shape(cell), cell.str.len_chars()).is_in(self._shapes[name])

    def groups_among(self, cells: pl.Series) -> list[str]:
        """Those of `cells` that are a department, a location or the like on a known row."""
        names = (name for name in self.rows.columns if name.endswith(("Code", "Description")))
        wanted = cells.str.to_uppercase().unique().implode()
        values = (self.rows[name].unique().str.to_uppercase() for name in names)
        return [value for each in values for value in each.filter(each.is_in(wanted)) if value]


def _shape(cell: pl.Expr) -> pl.Expr:
    """Which kinds of character a cell has, and its spaces and punctuation."""
    kinds = (cell.str.contains(each).cast(pl.UInt8) for each in (r"[0-9]", r"\p{Lu}", r"\p{Ll}"))
    return pl.concat_str(*kinds, cell.str.replace_all(r"[\p{L}0-9]+", ""))


def _known_rows(cells: pl.DataFrame, unproven: pl.DataFrame, width: int) -> _Known:
    """The proven rows or, where those are few, also the rows with the commonest kind of ID."""
    proven = without_lines(cells, unproven["line"])
    others = unproven.filter(_ID != "", ~_ID.str.contains(LABEL), ~_TEXT.str.contains(RULED_LINE))
    # In a list of nothing but IDs, a word in capitals is one too.
    codes = others.filter(_IS_CODE | (_IS_CAPITALS & (width == 1)))
    if proven.height and proven.height >= codes.height:
        return _Known(proven, are_proven=True)
    others = codes if 4 * codes.height >= others.height else others
    shares = others.select(pl.len().over(_shape(_ID)) / pl.len()).to_series()
    if width > 1 and (shares > 0.5).any():
        is_alone = _TEXT.str.strip_chars(' \t\r,;|="') == _ID
        others = others.filter(~(is_alone | _IS_NUMBER) | (shares > 0.5))
    return _Known(pl.concat([proven, others.drop("text")]), are_proven=False)


def _with_signs(grid: Grid, rows: pl.DataFrame, known: _Known) -> pl.DataFrame:
    """Add what speaks for and against each row being a position."""
    groups = known.groups_among(rows["cells"].explode().drop_nulls())
    could_count = _ID.str.contains("^[1-9][0-9]*$") & (
        _ID.cast(pl.Int64, strict=False) <= known.rows.height
    )
    return rows.with_columns(
        is_like=known.has_like("PositionID"),
        is_mistyped=known.has_like("PositionID", _ID.str.replace_all(r"\s", "")),
        is_count=could_count.fill_null(False) & (not known.rows.select(_IS_NUMBER.any()).item()),
        is_group=_ID.str.to_uppercase().is_in(groups),
        names_a_group=_TEXTS.list.eval(pl.element().str.to_uppercase().is_in(groups)).list.any(),
        is_alone=_TEXTS.list.contains(_ID).cast(pl.UInt32) == _TEXT_COUNT,
        is_short=_TEXT_COUNT <= _MOST_TEXTS,
        is_sparse=(_TEXT_COUNT < _MOST_TEXTS) & (2 * _TEXT_COUNT.clip(1) < len(grid.header)),
        is_worded=any_text(LABEL),
        is_subtotal=(_TEXT_COUNT == 1) & any_text(SUBTOTAL),
        is_dated=_has_date_or_status(rows),
        has_name=_has_name(grid, rows, known, groups),
        has_own_id=_has_own_id(rows, known, groups),
    )


def _is_label(known: _Known) -> pl.Expr:
    """Whether a row is certainly no position, by the columns that `_with_signs` added."""
    sign = pl.col
    is_somebody = sign.has_name | sign.has_own_id | (sign.is_dated & (_TEXT_COUNT > 1))
    is_caption = sign.is_worded & (
        (_TEXT_COUNT == 1)
        | (sign.is_short & _ID.str.contains(LABEL) & ~sign.has_own_id)
        | ((_TEXT_COUNT == 2) & _TEXTS.list.first().str.ends_with(":") & ~sign.has_own_id)
        | (sign.is_short & ~is_somebody & (~_IS_CODE | _IS_NUMBER))
    )
    is_date = _ID.str.contains(r"^[0-9]+[-/.][0-9]+[-/.][0-9]+$")
    is_word = (_ID != "") & (~_ID.str.contains(r"^\S*[0-9]\S*$") | is_date) & ~sign.is_mistyped
    is_no_id = (_ID == "") | sign.is_group | sign.is_count
    is_heading = (
        (sign.is_sparse & (is_no_id | (is_word & ~_IS_CAPITALS & sign.names_a_group)))
        | (sign.is_alone & (is_word | sign.is_group | sign.is_count))
    ) & ~is_somebody
    return (
        _TEXT.str.contains(RULED_LINE)
        | (sign.is_subtotal & (~sign.is_like | known.are_proven))
        | ((is_caption | is_heading) & ~sign.is_like & ~_ID.is_in(FAILED_FORMULAS))
    )


def _is_row(known: _Known) -> pl.Expr:
    """Whether a row is certainly a position, or one whose Position ID is reported as a fault."""
    sign, only_ids_speak = pl.col, not known.are_proven
    # Only numbers are left that are like the other IDs. Beside one text, that may be a count.
    by_id = ~sign.is_subtotal & (
        (_TEXT_COUNT != 1) | sign.has_name | sign.is_dated | only_ids_speak
    )
    is_plain = ~sign.is_worded & (_IS_CODE | only_ids_speak) & ~(sign.is_count & (_TEXT_COUNT == 1))
    is_filled = ~sign.is_alone & (~sign.is_sparse | (_IS_CAPITALS & only_ids_speak))
    by_cells = is_filled & (sign.is_dated | ~sign.is_short | is_plain)
    return _ID.is_in(["", *FAILED_FORMULAS]) | (
        pl.when("is_like").then(by_id).otherwise(by_cells | (sign.has_own_id & ~_IS_NUMBER))
    )


def _has_name(grid: Grid, rows: pl.DataFrame, known: _Known, groups: list[str]) -> pl.Expr:
    """Whether a row has what may be a person's name or address, where those belong."""
    cells = [pl.col(name) for name in OWN_NAMES if name in rows]
    cells += [cell_at(index) for index in whole_name_indexes(grid.header)]
    has_name = pl.any_horizontal(
        any_text(r"^\S+@\S+$"),
        *(
            cell.str.contains(r"^\p{L}[^0-9:]*$")
            & ~cell.str.contains(rf"{LABEL}|\s[-–]\s")
            & ~cell.str.to_uppercase().is_in(groups)
            for cell in cells
        ),
    )
    # A report that starts with a lone word, and has more of them, is grouped by its first column.
    is_lone = (_ID == "") & (pl.col("cells").list.filter(pl.element() != "").list.len() == 1)
    is_lone &= cell_at(0) != ""
    is_at_top = pl.col("line") < (known.rows["line"].min() or 0)
    is_grouped = (is_lone & is_at_top).any() & (is_lone.sum() > 1)
    return has_name & ~(is_lone & is_grouped)


def _has_own_id(rows: pl.DataFrame, known: _Known, groups: list[str]) -> pl.Expr:
    """Whether a row has an Associate ID or a File Number, or a Position ID out of its place."""
    signs = [
        (known.has_like(name) | cell.str.contains(CODE) & ~cell.str.contains(f"{NUMBER}|{_DATE}"))
        & ~cell.str.to_uppercase().is_in([*groups, *FAILED_FORMULAS])
        for name in ("AssociateID", "FileNumber")
        if name in rows
        for cell in [pl.col(name)]
    ]
    is_shifted = _TEXTS.list.eval(known.has_like("PositionID", pl.element())).list.any()
    return pl.any_horizontal(is_shifted, *signs)
