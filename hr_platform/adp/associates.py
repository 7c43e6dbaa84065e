"""Finds the Associate IDs that do not stand for one person, so that they merge nobody."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from hr_platform.adp.headers import OWN_NAMES, ColumnMapping, whole_name_indexes
from hr_platform.readers.faults import FAILED_FORMULAS

_PLACEHOLDER = (
    r"(?i)^(?:t\.?b\.?[acd]\.?|n/a|n\.a\.?|none|nil|nan|unknown|pending|new hire|vacant|missing"
    r"|unassigned|not (?:assigned|available|applicable)|masked|redacted|hidden|x{3}[x\W]*|\W+)$"
)
# On one row these may be a real ID.
_PLACEHOLDER_IF_REPEATED = r"(?i)^(?:0[-0]*|9[-9]{3,}|-1|x+|na|new|open|temp|test|contractor)$"
# An ID with more spellings of a name than this is several people's.
_MOST_SPELLINGS = 8
# An ID on at least this many positions, and on most of the file's rows, is a mask.
_POSITIONS_OF_A_MASK = 5

_EMAILS = ("WorkEmail", "PersonalEmail")
_ID, _POSITION = pl.col("AssociateID"), pl.col("PositionID")


@dataclass(frozen=True)
class SharedIds:
    """The Associate IDs of a file that are read as blank, by the reason."""

    placeholders: pl.Series
    # On rows whose names are different people's.
    by_name: pl.Series
    # Those of `by_name` whose rows may also be one person's.
    unclear: pl.Series

    def blank_in(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """The rows without these IDs, and how many had one."""
        ids = pl.concat([self.placeholders, self.by_name])
        if ids.is_empty():
            return rows, 0
        is_shared = rows["AssociateID"].is_in(ids.implode())
        return rows.with_columns(rows["AssociateID"].set(is_shared, "")), int(is_shared.sum())


def name_mapping(
    header: Sequence[str], mappings: dict[str, ColumnMapping]
) -> dict[str, ColumnMapping]:
    """The column with whole names, where only that tells people apart."""
    indexes = whole_name_indexes(header)[:1]
    is_needed = "AssociateID" in mappings and not {"FirstName", "LastName"} <= mappings.keys()
    return {"WholeName": ColumnMapping(tuple(indexes))} if indexes and is_needed else {}


def find_shared_ids(cells: pl.DataFrame) -> SharedIds:
    """Judge each Associate ID by its wording, and by the names on its rows."""
    none = pl.Series("AssociateID", dtype=pl.String)
    if "AssociateID" not in cells:
        return SharedIds(none, none, none)
    ids = cells["AssociateID"]
    repeated = (
        cells.select(
            name for name in (*OWN_NAMES, *_EMAILS, "AssociateID", "PositionID") if name in cells
        )
        .filter(ids.hash().is_duplicated())
        .filter(~_ID.is_in(["", *FAILED_FORMULAS]), _POSITION != "")
        .with_columns(positions=_POSITION.n_unique().over(_ID))
        .filter(pl.col("positions") > 1)
    )
    is_mask = pl.col("positions") >= max(_POSITIONS_OF_A_MASK, cells.height // 2 + 1)
    masks = repeated.filter(is_mask | _ID.str.contains(_PLACEHOLDER_IF_REPEATED))["AssociateID"]
    placeholders = pl.concat([ids.filter(ids.str.contains(_PLACEHOLDER)), masks]).unique()
    spellings = (
        repeated.filter(~_ID.is_in(placeholders.implode()))
        .unique(["AssociateID", *(e for e in OWN_NAMES if e in cells)], maintain_order=True)
        .filter(_ID.is_duplicated())
    )
    if spellings.is_empty():
        return SharedIds(placeholders, none, none)
    return SharedIds(placeholders, *_told_by_names(_as_words(spellings)))


def _as_words(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row's names as lists of words, without case or accents, and its addresses."""
    first, preferred, last, whole, work, home = (
        pl.col(name) if name in rows else pl.lit("") for name in (*OWN_NAMES, *_EMAILS)
    )
    # `Last, First`, or `First Last`.
    surname = pl.coalesce(whole.str.extract("^([^,]*),"), whole.str.extract(r"(\S*)$"))
    given = pl.coalesce(whole.str.extract(",(.*)"), whole.str.extract(r"^(.*)\s"), pl.lit(""))

    def words(*cells: pl.Expr) -> pl.Expr:
        text = pl.concat_str(cells, separator=" ").str.normalize("NFKD").str.to_lowercase()
        found = text.str.replace_all(r"[\p{M}'’]", "").str.extract_all(r"[^\W_]+")
        # A database writes NULL for a name that is missing, and an initial tells nobody apart.
        return found.list.filter(~pl.element().str.contains("^(?:null|[a-z])$"))

    return rows.with_columns(
        legal=words(first, given),
        given=words(first, given, preferred),
        surname=words(last, surname),
        emails=pl.concat_list(work, home).list.filter(pl.element().str.contains("@")),
    ).select(_ID, _POSITION, "legal", "given", "surname", "emails")


def _told_by_names(rows: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """The IDs whose names differ, and those among them that may still be one person's.

    A blank name agrees with any other, so an erasure splits nobody.
    """

    def agrees(name: str) -> pl.Expr:
        return pl.col(name).list.set_intersection(f"{name}_right").list.len() > 0

    def is_known(name: str) -> pl.Expr:
        return (pl.col(name).list.len() > 0) & (pl.col(f"{name}_right").list.len() > 0)

    is_crowd = pl.len().over(_ID) > _MOST_SPELLINGS
    few = rows.filter(~is_crowd)
    other_surname = is_known("surname") & ~agrees("surname")
    # A first name in common makes it a changed surname.
    pairs = few.join(few, on="AssociateID").filter(
        pl.col("PositionID_right") != _POSITION,
        ~agrees("given"),
        is_known("legal") | other_surname,
    )
    differ = is_known("legal") & other_surname
    pairs = pairs.filter(differ | ~agrees("emails")).with_columns(differ=differ)
    is_certain = pl.col("differ").any() | (pl.col("surname").list.join(" ").n_unique() > 2)
    verdicts = pairs.group_by("AssociateID").agg(certain=is_certain)
    crowds = rows.filter(is_crowd)["AssociateID"].unique()
    unclear = verdicts.filter(~pl.col("certain"))["AssociateID"]
    return pl.concat([crowds, verdicts["AssociateID"]]), unclear
