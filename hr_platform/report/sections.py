"""Builds the report's tables once, so that the page and the workbook cannot disagree."""

import polars as pl

from hr_platform.report.figures import SMALLEST_GROUP, Figures
from hr_platform.report.presentation import (
    PROBLEMS,
    RESTATEMENT_CAUSES,
    Column,
    Row,
    Table,
    format_months,
    format_value,
)

# The title of each type of group's table, and the label of its first column.
_GROUP_TYPES = {
    "department": ("Departments", "Department"),
    "location": ("Locations", "Location"),
    "payroll_company": ("Payroll companies", "Payroll company"),
}

_MONTH = Column("month_start", "Month", "month")
_ENTRIES = [
    Column("opening_headcount", "Opening", minor=True),
    Column("hires", "Hires", minor=True),
    Column("appeared", "Appeared", minor=True, hide_if_zero=True),
]
_EXITS = [
    Column("separations", "Separations", minor=True),
    Column("vanished", "Vanished", minor=True, hide_if_zero=True),
]
_AVERAGE = Column("average_headcount", "Average headcount", "decimal", minor=True)
_TURNOVER = Column("turnover_rate", "Turnover", "percent")


def build_tables(figures: Figures) -> dict[str, Table]:
    """Every table, in the order of the workbook's sheets, by the key that the page uses."""
    return {
        "months": _months(figures),
        "turnover": _turnover(figures),
        "reasons": _reasons(figures),
        **{group_type: _groups(figures, group_type) for group_type in _GROUP_TYPES},
        "tenure": _tenure(figures),
        "early_attrition": _early_attrition(figures),
        "spans": _spans(figures),
        "restatements": _restatements(figures),
        "problems": _problems(figures),
        "snapshots": _snapshots(figures),
    }


def _months(figures: Figures) -> Table:
    basis = (
        pl.when("is_reconstructed")
        .then(pl.lit("Reconstructed"))
        .when(~pl.col("exits_known"))
        .then(pl.lit("Exits unknown"))
        .when(~pl.col("is_complete"))
        .then(pl.lit("Incomplete"))
        .when(pl.col("month_start").is_in(figures.months_without_snapshot))
        .then(pl.lit("No snapshot"))
    )
    months = figures.months.with_columns(basis=basis)
    notes = [Column("basis", "Note", "text")] if months["basis"].count() else []
    return Table(
        "Month by month",
        "As now known. Opening + hires + appeared − separations − vanished = closing.",
        [
            _MONTH,
            *_ENTRIES,
            *_EXITS,
            Column("closing_headcount", "Closing"),
            _AVERAGE,
            _TURNOVER,
            Column("retention_rate", "Retention", "percent", minor=True),
            *notes,
        ],
        months.reverse().to_dicts(),
    )


def _turnover(figures: Figures) -> Table:
    def row(period: Row) -> Row:
        return period | {"period": format_months(period["period_start"], figures.month)}

    labels = {"month": "Month", "year_to_date": "Year to date", "rolling_12_months": "12 months"}
    rows = [row(figures.turnover[key]) | {"label": label} for key, label in labels.items()]
    if rows[-1]["months_covered"] < 12:
        rows[-1]["label"] = "All on record"
    for each in rows:
        if not each["is_full_period"]:
            each["label"] += " (partial)"
    note = "Exits over the average daily headcount, not scaled up to a year."
    if not all(each["is_full_period"] for each in rows):
        note += " The exports show only part of a partial period."
    return Table(
        "Turnover by period",
        note,
        [
            Column("label", "Period", "text"),
            Column("period", "Covers", "text", minor=True),
            Column("exits", "Exits"),
            _AVERAGE._replace(minor=False),
            _TURNOVER,
        ],
        rows,
    )


def _reasons(figures: Figures) -> Table:
    title = "Why people left"
    columns = [
        Column("label", "Reason", "text"),
        Column("exits", "Exits", bar=True),
        Column("rate", "Turnover", "percent"),
    ]
    if figures.reasons is None:
        note = "Shown once a quarter, so that comparing two reports cannot reveal anyone's reason."
        return Table(title, note, columns, [], "See the report of a quarter's last month.")
    period = figures.turnover["quarter_to_date"]
    reasons = figures.reasons.sort(
        pl.col("reason_name").is_null(), -pl.col("exits"), pl.col("reason_name")
    )
    is_split = reasons["reason_class"].is_not_null().any()
    labels = {
        "voluntary": "Voluntary",
        "involuntary": "Involuntary",
        "unclassified": "Not classified",
        None: "Other separations" if is_split else "Separations",
    }
    rows: list[Row] = []
    for kind, label in labels.items():
        parts = reasons.filter(pl.col("reason_class").eq_missing(kind))
        if parts.is_empty():
            continue
        rows.append({"label": label, "exits": parts["exits"].sum(), "rate": parts["class_rate"][0]})
        if parts["reason_name"].is_not_null().any():
            rows += parts.select(
                "exits", label=pl.col("reason_name").fill_null("Other reasons"), indented=True
            ).to_dicts()
    if vanished := figures.months.tail(period["months_covered"])["vanished"].sum():
        rows.append({"label": "Vanished", "exits": vanished})
    note = (
        f"{format_months(period['period_start'], figures.month)}. Groups of fewer than "
        f"{SMALLEST_GROUP} are folded in with others, to protect the people in them."
    )
    if set(reasons["reason_class"]) == {"unclassified"}:
        note += " To split voluntary from involuntary, list the reason codes in hr.toml."
    return Table(
        title,
        note,
        columns,
        rows,
        "Nobody left." if figures.current["exits_known"] else "The exports cannot show who left.",
        {"label": "All exits", "exits": period["exits"], "rate": period["turnover_rate"]},
    )


def _groups(figures: Figures, group_type: str) -> Table:
    title, label = _GROUP_TYPES[group_type]
    name, code = pl.col("group_name"), pl.col("group_code")
    change = (pl.col("closing_headcount") - pl.col("opening_headcount")).alias("change")
    groups = (
        figures.groups.filter(group_type=group_type)
        .with_columns(
            change,
            group_name=pl.when(name.is_duplicated())
            .then(pl.format("{} ({})", name, code))
            .otherwise(name),
        )
        .sort(-pl.col("closing_headcount"), name)
    )
    total = figures.current | groups.select("moves_in", "moves_out", "change").sum().to_dicts()[0]
    return Table(
        title,
        f"{figures.month:%B %Y}. A leaver counts in the {label.lower()} that they left.",
        [
            Column("group_name", label, "text"),
            *_ENTRIES,
            Column("moves_in", "Moved in", minor=True),
            Column("moves_out", "Moved out", minor=True),
            *_EXITS,
            Column("closing_headcount", "Closing", bar=True),
            Column("change", "Change", "change"),
            _TURNOVER,
        ],
        groups.to_dicts(),
        total=total | {"group_name": "Total"},
    )


def _tenure(figures: Figures) -> Table:
    return Table(
        "Tenure",
        "Unbroken employment at the month's close.",
        [Column("tenure_band", "Employed for", "text"), Column("headcount", "People", bar=True)],
        figures.tenure.to_dicts(),
    )


def _early_attrition(figures: Figures) -> Table:
    return Table(
        "Left within 90 days",
        "Of those hired at least 90 days ago.",
        [
            _MONTH._replace(label="Hired in"),
            Column("hires_observed", "Hires"),
            Column("early_exits", "Left"),
            Column("early_attrition_rate", "Share", "percent"),
        ],
        figures.early_attrition.filter(pl.col("hires_observed") > 0).reverse().to_dicts(),
        "No hire on record is 90 days old yet.",
    )


def _spans(figures: Figures) -> Table:
    bands = {1: "1 to 3", 4: "4 to 6", 7: "7 to 9", 10: "10 to 14", 15: "15 or more"}
    reports = pl.col("direct_reports")
    band = pl.coalesce(
        pl.when(reports >= least).then(pl.lit(label)) for least, label in reversed(bands.items())
    )
    spans = figures.spans.sort(reports).group_by(band=band, maintain_order=True)
    return Table(
        "Span of control",
        "Managers by the size of their team.",
        [Column("band", "Direct reports", "text"), Column("managers", "Managers", bar=True)],
        spans.agg(pl.sum("managers")).to_dicts(),
        "The exports show no reporting lines.",
    )


def _restatements(figures: Figures) -> Table:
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
            _MONTH,
            Column("first_reported_headcount", "First reported"),
            Column("closing_headcount", "Now"),
            Column("change", "Change", "change", minor=True),
            Column("causes", "Why", "text"),
        ],
        reported.join(causes, on="month_start", maintain_order="left").reverse().to_dicts(),
        "No month has changed since it was first reported.",
    )


def _problems(figures: Figures) -> Table:
    found = figures.problems.with_columns(pl.col("problem").replace(PROBLEMS))
    return Table(
        "Data health",
        f"Records to fix in ADP, as of {format_value(figures.newest_snapshot, 'day')}. "
        "The fix list in the warehouse says which.",
        [Column("problem", "Problem", "text"), Column("positions", "Positions")],
        found.sort(-pl.col("positions"), "problem").to_dicts(),
        "Nothing needs fixing.",
    )


def _snapshots(figures: Figures) -> Table:
    missing = pl.DataFrame({"month": figures.months_without_snapshot}, {"month": pl.Date})
    month = pl.col("month")
    # Consecutive months get the same run number, so that they are written as one range.
    run = (month.dt.offset_by("-1mo") != month.shift()).fill_null(True).cum_sum()
    runs = missing.group_by(run=run, maintain_order=True).agg(first=month.min(), last=month.max())
    gaps = "; ".join(format_months(*ends) for ends in runs.select("first", "last").rows())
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
