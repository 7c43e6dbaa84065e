"""The tables that say how far the figures can be trusted."""

import polars as pl

from hr_platform.report.figures import Figures
from hr_platform.report.table import MONTH, Column, Table
from hr_platform.report.wording import PROBLEMS, RESTATEMENT_CAUSES, month_range, written


def restatements(figures: Figures) -> Table:
    effect = pl.col("headcount_change")
    signed = pl.when(effect > 0).then(pl.format("+{}", effect)).otherwise(effect.cast(pl.String))
    cause = pl.format(
        "{} ({})", pl.col("cause").replace(RESTATEMENT_CAUSES), signed.str.replace("-", "−")
    )
    causes = (
        figures.restatements.sort("cause")
        .group_by("month_start")
        .agg(change=effect.sum(), causes=cause.str.join(", "))
    )
    reported = figures.months.drop_nulls("first_reported_headcount")
    return Table(
        "Restatements",
        "Closing headcounts that later entries in ADP have changed, and why.",
        [
            MONTH,
            Column("first_reported_headcount", "First reported"),
            Column("closing_headcount", "Now"),
            Column("change", "Change", "change", minor=True),
            Column("causes", "Why", "text"),
        ],
        reported.join(causes, on="month_start", maintain_order="left").reverse().to_dicts(),
        "No month has changed since it was first reported.",
    )


def problems(figures: Figures) -> Table:
    found = figures.problems.with_columns(pl.col("problem").replace(PROBLEMS))
    return Table(
        "Data health",
        f"Records to fix in ADP, as of {written(figures.newest_snapshot, 'day')}. "
        "The fix list in the warehouse says which.",
        [Column("problem", "Problem", "text"), Column("positions", "Positions")],
        found.sort(-pl.col("positions"), "problem").to_dicts(),
        "Nothing needs fixing.",
    )


def snapshots(figures: Figures) -> Table:
    missing = pl.DataFrame({"month": figures.months_without_snapshot}, {"month": pl.Date})
    month = pl.col("month")
    run = (month.dt.offset_by("-1mo") != month.shift()).fill_null(True).cum_sum()
    runs = missing.group_by(run=run, maintain_order=True).agg(first=month.min(), last=month.max())
    gaps = "; ".join(month_range(*ends) for ends in runs.select("first", "last").rows())
    return Table(
        "Snapshots used",
        f"{figures.snapshots.height:,} in all. "
        + (f"Months without one: {gaps}." if gaps else "Every month since the first has one."),
        [
            Column("snapshot_date", "Date", "day"),
            Column("position_rows", "Positions"),
            Column("checksum", "File checksum", "text"),
        ],
        figures.snapshots.with_columns(pl.col("checksum").str.head(12)).reverse().to_dicts(),
    )
