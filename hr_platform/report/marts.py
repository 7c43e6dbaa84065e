"""Reads the marts that the report uses, in the same types from every warehouse."""

from collections.abc import Callable

import polars as pl

from hr_platform.errors import PlatformError

ReadMart = Callable[[str], pl.DataFrame]

BRIDGE = ("opening_headcount", "hires", "appeared", "separations", "vanished", "closing_headcount")
_COUNTS = " ".join(BRIDGE)
_RATES = "average_headcount turnover_rate"
_MONTHLY: dict[type[pl.DataType], str] = {pl.Date: "month_start"}

# No ID, name or contact detail is among these, so none can reach a report.
_COLUMNS: dict[str, dict[type[pl.DataType], str]] = {
    "fct_workforce_month": _MONTHLY
    | {
        pl.Int64: f"{_COUNTS} rehires first_reported_headcount",
        pl.Float64: f"{_RATES} retention_rate",
        pl.Boolean: "is_complete is_reconstructed",
    },
    "fct_workforce_group_month": _MONTHLY
    | {
        pl.String: "group_type group_code group_name",
        pl.Int64: f"{_COUNTS} moves_in moves_out",
        pl.Float64: _RATES,
    },
    "fct_turnover": {
        pl.Date: "month_start period_start",
        pl.String: "period_type",
        pl.Int64: "months_covered exits",
        pl.Float64: f"{_RATES} voluntary_rate involuntary_rate",
    },
    "fct_exit_reason_month": _MONTHLY
    | {pl.String: "exit_type reason_name reason_class", pl.Int64: "exits leavers"},
    "fct_tenure_month": _MONTHLY | {pl.String: "tenure_band", pl.Int64: "band_order headcount"},
    "fct_early_attrition_month": _MONTHLY
    | {pl.Int64: "hires_observed early_exits", pl.Float64: "early_attrition_rate"},
    "fct_span_of_control_month": _MONTHLY | {pl.Int64: "direct_reports managers"},
    "fct_restatement_month": _MONTHLY | {pl.String: "cause", pl.Int64: "people headcount_change"},
    "fct_fix_count": {pl.String: "problem", pl.Int64: "positions"},
    "dim_snapshot": {
        pl.Date: "snapshot_date",
        pl.String: "file_name checksum",
        pl.Int64: "position_rows",
    },
}


def read_marts(read_mart: ReadMart) -> dict[str, pl.DataFrame]:
    """Every mart that the report needs, all from one finished build."""
    build = read_mart("mart_refresh")
    if not build.is_empty():
        marts = {name: _typed(read_mart(name), types) for name, types in _COLUMNS.items()}
        if read_mart("mart_refresh").equals(build):
            return marts
    raise PlatformError(
        "The marts are being built, or their last build did not finish. "
        "Wait for it, or run `hr-platform load` to build them again."
    )


def _typed(mart: pl.DataFrame, types: dict[type[pl.DataType], str]) -> pl.DataFrame:
    return mart.select(pl.col(names.split()).cast(dtype) for dtype, names in types.items())
