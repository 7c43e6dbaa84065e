"""Everyone by ID and name, to search in. It includes those whom the figures leave out."""

from collections.abc import Iterator, Set
from contextlib import suppress

import polars as pl

from hr_platform.installation import Installation
from hr_platform.lake.lake import Lake
from hr_platform.lake.store import MissingError
from hr_platform.lists.names import scan_silver, with_names
from hr_platform.marts.queries import PublishedMarts
from hr_platform.privacy.people import erased_ids
from hr_platform.readers.ids import has_id

_FROM_SILVER = {
    "AssociateID": "person_id",
    "PositionID": "position_id",
    "FirstName": "first_name",
    "LastName": "last_name",
    "JobTitleDescription": "job_title",
    "DepartmentDescription": "department",
}
_NAMES = ("first_name", "last_name")


def build_directory(
    installation: Installation, marts: PublishedMarts, ids: Set[str] | None = None
) -> pl.DataFrame:
    """A row for each person, or for those of `ids` alone, with their `name` and last job.

    `standing` says whether they are employed, and `words` is what `search` looks in.
    """
    counted = _counted(marts, ids)
    people = [with_names(installation, marts, counted).drop("month_start")]
    if ids is None or counted.height < len(ids):
        people += _uncounted(installation.lake, marts, counted, ids)
    erased = erased_ids(installation.lake)
    is_erased = has_id(pl.col("person_id"), erased)
    name = pl.concat_str(*_NAMES, separator=" ", ignore_nulls=True).str.strip_chars()
    return (
        pl.concat(people, how="diagonal")
        .with_columns(
            name=pl.when(~is_erased).then(name.replace("", None)),
            standing=pl.when(is_erased).then(pl.lit("Erased")).otherwise("standing"),
        )
        .with_columns(
            words=_folded(
                pl.concat_str("name", "person_id", "position_id", separator=" ", ignore_nulls=True)
            )
        )
    )


def search(directory: pl.DataFrame, text: str) -> pl.DataFrame:
    """Those whose name and IDs have every word of `text`, by last name.

    Case and accents do not count.
    """
    words = pl.select(_folded(pl.lit(text.replace(",", " "), pl.String))).item().split()
    matches = (pl.col("words").str.contains(each, literal=True) for each in words)
    found = directory.filter(bool(words), *matches)
    return found.sort(_folded(pl.col("last_name")), "words", nulls_last=True)


def _counted(marts: PublishedMarts, ids: Set[str] | None) -> pl.DataFrame:
    """The people in the figures, with their last job and their last month in it."""
    return marts.query(
        """
        SELECT person_id, position_id, job_title, department_name AS department,
            date_trunc('month', least(valid_to - 1, newest))::DATE AS month_start,
            CASE WHEN valid_to <= newest THEN 'Left' WHEN start_date > newest THEN 'Yet to start'
                ELSE 'Employed' END AS standing
        FROM fct_assignment
        JOIN fct_employment USING (person_id, employment_number)
        LEFT JOIN dim_department USING (department_code)
        CROSS JOIN (SELECT max(closing_day) AS newest FROM dim_month)
        WHERE $ids::VARCHAR[] IS NULL OR person_id IN $ids::VARCHAR[]
        QUALIFY row_number() OVER (
            PARTITION BY person_id ORDER BY valid_from <= newest DESC, valid_from DESC
        ) = 1
        """,
        {"ids": None if ids is None else list(ids)},
    )


def _uncounted(
    lake: Lake, marts: PublishedMarts, counted: pl.DataFrame, ids: Set[str] | None
) -> Iterator[pl.DataFrame]:
    """The others, such as contractors, each from the newest month's end that lists them.

    They are found by their IDs alone, and only their rows are then read whole.
    """
    month_ends = marts.query(
        "SELECT max(snapshot_date) FROM dim_snapshot GROUP BY date_trunc('month', snapshot_date)"
    )
    associate = pl.col("AssociateID")
    is_wanted = associate != "" if ids is None else associate.is_in(list(ids))
    seen = [pl.DataFrame(schema={"person_id": pl.String, "day": pl.Date})]
    for day in month_ends.to_series():
        with suppress(MissingError):
            rows = scan_silver(lake, day).filter(is_wanted)
            seen.append(rows.select(person_id=associate, day=day).collect())
    others = pl.concat(seen).join(counted, "person_id", "anti").group_by("person_id").max()
    for (day,), group in others.group_by("day"):
        rows = scan_silver(lake, day).filter(associate.is_in(group["person_id"].implode()))
        found = rows.select(*_FROM_SILVER).unique(associate, keep="first").collect()
        yield found.rename(_FROM_SILVER).with_columns(standing=pl.lit("Not in the figures"))


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKD").str.replace_all(r"[\p{M}'’]", "").str.to_lowercase()
