"""Everyone by ID and name, to search in. It includes those whom the figures leave out."""

from contextlib import suppress

import polars as pl

from hr_platform.installation import Installation
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import MissingError
from hr_platform.lists.names import with_names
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


def build_directory(installation: Installation, marts: PublishedMarts) -> pl.DataFrame:
    """A row for each person, by last name: their last job, their `standing` and search `words`."""
    counted = marts.query(
        """
        SELECT person_id, position_id, job_title, department_name AS department,
            date_trunc('month', least(valid_to - 1, newest))::DATE AS month_start,
            CASE WHEN valid_to <= newest THEN 'Left' WHEN start_date > newest THEN 'Yet to start'
                ELSE 'Employed' END AS standing
        FROM fct_assignment
        JOIN fct_employment USING (person_id, employment_number)
        LEFT JOIN dim_department USING (department_code)
        CROSS JOIN (SELECT max(closing_day) AS newest FROM dim_month)
        QUALIFY row_number() OVER (
            PARTITION BY person_id ORDER BY valid_from <= newest DESC, valid_from DESC
        ) = 1
        """
    )
    people = [with_names(installation, marts, counted).drop("month_start")]
    lake = installation.lake
    month_ends = marts.query(
        "SELECT max(snapshot_date) FROM dim_snapshot "
        "GROUP BY date_trunc('month', snapshot_date) ORDER BY 1 DESC"
    )
    for day in month_ends.to_series():
        with suppress(MissingError):
            rows = pl.read_parquet(lake.store.read(Silver(lake).path(day)), columns=[*_FROM_SILVER])
            others = rows.rename(_FROM_SILVER).filter(pl.col("person_id") != "")
            others = others.join(counted, "person_id", "anti")
            people.append(others.with_columns(standing=pl.lit("Not in the figures")))
    erased = erased_ids(lake)
    is_erased = has_id(pl.col("person_id"), erased)
    name = pl.concat_str(*_NAMES, separator=" ", ignore_nulls=True).str.strip_chars()
    return (
        pl.concat(people, how="diagonal")
        .unique("person_id", keep="first")
        .with_columns(
            name=pl.when(~is_erased).then(name.replace("", None)),
            standing=pl.when(is_erased).then(pl.lit("Erased")).otherwise("standing"),
        )
        .with_columns(
            words=_folded(
                pl.concat_str("name", "person_id", "position_id", separator=" ", ignore_nulls=True)
            )
        )
        .sort(_folded(pl.col("last_name")), "words", nulls_last=True)
        .drop(_NAMES)
    )


def search(directory: pl.DataFrame, text: str) -> pl.DataFrame:
    """Those whose name and IDs have every word of `text`, whatever its case and accents."""
    words = pl.select(_folded(pl.lit(text.replace(",", " "), pl.String))).item().split()
    matches = (pl.col("words").str.contains(each, literal=True) for each in words)
    return directory.filter(bool(words), *matches)


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKD").str.replace_all(r"[\p{M}'’]", "").str.to_lowercase()
