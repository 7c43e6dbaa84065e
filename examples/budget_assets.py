"""An asset downstream of our own dbt model, and a sensor that keeps it current."""

from pathlib import Path

import dagster as dg
import polars as pl


@dg.asset(group_name="budget")
def departments_over_budget(headcount_against_budget: pl.DataFrame) -> dg.MaterializeResult:
    """The departments that are over budget in the newest month, in over_budget.csv."""
    newest = pl.col("month_start") == pl.col("month_start").max()
    over = headcount_against_budget.filter(newest, pl.col("over_budget") > 0)
    over.sort("department_code").write_csv(Path(__file__).with_name("over_budget.csv"))
    return dg.MaterializeResult(metadata={"dagster/row_count": over.height})


list_over_budget = dg.define_asset_job("list_over_budget", [departments_over_budget])


@dg.asset_sensor(
    asset_key=dg.AssetKey("own_models"),
    job=list_over_budget,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def after_own_models() -> dg.RunRequest:
    """`own_models` is materialised once all the models are built and their tests have passed."""
    return dg.RunRequest()
