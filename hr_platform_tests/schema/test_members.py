from datetime import date

import polars as pl
import pytest

from hr_platform.schema.members import Members, look_up_keys, observed_codes
from hr_platform_tests.roster import SCHEMA

DAY = date(2025, 3, 31)
HELD = {-1: "UNDF", 0: "UNDF", 1: "ops", 2: "OPS", 3: "007", 4: "7", 5: "0A", 6: "", 7: "é"}


def test_a_code_is_described_as_most_of_its_rows_describe_it():
    rows = [("A", ""), ("A", ""), ("A", ""), ("A", "Rare"), ("A", "Usual"), ("A", "Usual")]
    rows += [("B", "Second"), ("B", "First")]
    snapshot = pl.LazyFrame(rows, ["DepartmentCode", "DepartmentDescription"], orient="row")

    others = [
        column.name for each in SCHEMA.dimensions[1:] for column in (each.code, each.description)
    ]
    snapshot = snapshot.with_columns(pl.lit("").alias(name) for name in others)
    members = observed_codes(SCHEMA, snapshot, DAY).filter(Dimension="Department").drop("Dimension")

    assert sorted(members.rows()) == [(DAY, "A", "Usual"), (DAY, "B", "First")]


@pytest.mark.parametrize(
    ("code", "key"),
    {"OPS": 2, "Ops": 1, "7": 4, "07": 3, "0a": 5, "A": None, "0": None, "": 0, "É": 7}.items(),
)
def test_an_exact_match_goes_before_a_loose_one(code, key):
    members = pl.DataFrame({"Dimension": "Department", "Key": HELD.keys(), "Code": HELD.values()})
    observed = pl.DataFrame({"Dimension": ["Department"], "Code": [code]})

    assert look_up_keys(observed, Members(members))["Key"].to_list() == [key]
