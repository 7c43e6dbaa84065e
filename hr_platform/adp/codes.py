"""ADP's standard codes, and its words for them."""

import polars as pl

WORKER_CATEGORIES = {
    "F": "Full Time",
    "P": "Part Time",
    "INTR": "Intern",
    "APP": "Apprentice",
    "CAS": "Casual",
    "CONS": "Consultant",
    "CONT": "Contractor",
    "1099": "Contractor - 1099",
    "CT3P": "Contractor - 3rd Party",
    "EX": "Expatriate",
}
GENDERS = {"M": "Male", "F": "Female", "N": "Not Specified"}
# A 4 means one thing as a race, and another as an ethnicity.
RACES = {
    "1": "White",
    "2": "Black or African American",
    "3": "Hispanic or Latino",
    "4": "Asian",
    "5": "American Indian or Alaska Native",
    "6": "Native Hawaiian or Other Pacific Islander",
    "9": "Two or more races",
}
ETHNICITIES = {"3": "Hispanic or Latino", "4": "Not Hispanic or Latino"}


def as_code(cell: pl.Expr, words: dict[str, str]) -> pl.Expr:
    """The code for each cell that has ADP's words, and null for any other."""
    return _looked_up(cell, {each: code for code, each in words.items()})


def as_words(cell: pl.Expr, words: dict[str, str]) -> pl.Expr:
    """ADP's words for each cell that has its code, its words or both, and null for any other."""
    spellings = {one: each for code, each in words.items() for one in (code, each, code + each)}
    return _looked_up(cell, spellings)


def as_gender(cell: pl.Expr) -> pl.Expr:
    """ADP's word for each cell that has only words of one gender, as `Woman / Female` has."""
    female, male = (
        cell.str.contains(rf"(?i)^(?:\W*\b(?:{words})\b)+\W*$")
        for words in ("f|female|woman", "m|male|man")
    )
    return (
        pl.when(female)
        .then(pl.lit(GENDERS["F"]))
        .when(male)
        .then(pl.lit(GENDERS["M"]))
        .otherwise(as_words(cell, GENDERS))
    )


def _looked_up(cell: pl.Expr, meanings: dict[str, str]) -> pl.Expr:
    """Look cells up whatever their case, spaces and dashes."""

    def folded(text: pl.Expr) -> pl.Expr:
        return text.str.to_lowercase().str.replace_all(r"[\W_]+", "")

    keys = pl.select(folded(pl.lit(pl.Series(list(meanings))))).to_series()
    return folded(cell).replace_strict(keys, pl.Series(list(meanings.values())), default=None)
