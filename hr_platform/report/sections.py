"""Builds the report's tables once, so that the page and the workbook cannot disagree."""

import polars as pl

from hr_platform.report.figures import CompanyFigures, Figures
from hr_platform.report.presentation import (
    PROBLEMS,
    RESTATEMENT_CAUSES,
    Column,
    Row,
    Table,
    format_count,
    format_months,
    format_value,
)
from hr_platform.report.protection import SMALLEST_GROUP
from hr_platform.report.reasons import Reasons

# The title of each kind of group's table, and the label of its first column.
_GROUP_TITLES = {
    "department": ("Departments", "Department"),
    "business_unit": ("Business units", "Business unit"),
    "location": ("Locations", "Location"),
    "payroll_company": ("Payroll companies", "Payroll company"),
}
_TOO_FEW = "Too few people to divide without showing someone."

_MONTH = Column("month_start", "Month", "month")
_OPENING = Column("opening_headcount", "Opening", detail=True)
_HIRES = Column("hires", "Hires")
_APPEARED = Column("appeared", "Appeared", optional=True)
_EXITS = Column("exits", "Exits")
_AVERAGE = Column("average_headcount", "Average headcount", "decimal", detail=True)
_TURNOVER = Column("turnover_rate", "Turnover", "percent")
_PROMOTIONS = Column("promotions", "Promotions", detail=True, optional=True)
_RETENTION = Column("retention_rate", "Retention", "percent", detail=True)
_NOTE = Column("note", "Note", "text", optional=True)


def build_tables(figures: Figures) -> dict[str, Table]:
    """Every table, in the order of the workbook's sheets, by the key that the page uses."""
    company = figures.company
    tables = {
        "months": _months(figures),
        "turnover": _turnover(figures),
        "reasons": company and _reasons(figures, company.reasons),
        "voluntary": company and company.reasons and _voluntary(figures, company.reasons),
        **{kind: _groups(figures, kind) for kind in _GROUP_TITLES},
        "tenure": _tenure(figures),
        "early_attrition": company and _early_attrition(company),
        "spans": company and _spans(company),
        "restatements": company and _restatements(figures, company),
        "problems": company and _problems(figures, company),
        "snapshots": _snapshots(figures),
    }
    return {key: table for key, table in tables.items() if table}


def _fte(rows: pl.DataFrame) -> list[Column]:
    """FTE never goes without the number of people who lack one."""
    columns = [
        Column("fte", "FTE", "decimal", detail=True),
        Column("without_fte", "Without an FTE", detail=True),
    ]
    return columns if rows["fte"].count() else []


def _months(figures: Figures) -> Table:
    note = (
        pl.when("is_reconstructed")
        .then(pl.lit("Reconstructed"))
        .when(~pl.col("exits_known"))
        .then(pl.lit("Exits unknown"))
        .when(~pl.col("is_complete"))
        .then(pl.lit("Incomplete"))
        .when(pl.col("month_start").is_in(figures.months_without_snapshot))
        .then(pl.lit("No snapshot"))
    )
    moved = pl.col("reorganised")
    is_few = moved.abs().is_between(1, SMALLEST_GROUP - 1)
    months = figures.months.with_columns(
        note=pl.coalesce(note, pl.when(is_few).then(pl.lit(f"Under {SMALLEST_GROUP} net moves"))),
        reorganised=pl.when(~is_few).then(moved),
    )
    return Table(
        "Month by month",
        "As now known. Exits are separations and those who vanished."
        + (
            "" if figures.company else " Net moves are by reorganisation, and count in the opening."
        ),
        [
            *(_MONTH, Column("reorganised", "Net moves", "change", optional=True)),
            *(_OPENING, _HIRES, _APPEARED),
            Column("separations", "Separations", detail=True),
            Column("vanished", "Vanished", detail=True),
            _EXITS,
            Column("closing_headcount", "Closing"),
            *_fte(figures.months),
            *(_PROMOTIONS, _AVERAGE, _TURNOVER),
            *([_RETENTION] if figures.company else []),
            _NOTE,
        ],
        months.reverse().to_dicts(),
    )


def _turnover(figures: Figures) -> Table:
    labels = {
        "month": "Month",
        "year_to_date": "Fiscal year to date",
        "rolling_12_months": "12 months",
    }
    rows = [figures.turnover[key] | {"label": label} for key, label in labels.items()]
    if rows[-1]["months_covered"] < 12:
        rows[-1]["label"] = "All on record"
    for each in rows:
        each["note"] = format_months(each["period_start"], figures.month)
        if not each["is_full_period"]:
            each["label"] += " (partial)"
    note = "Exits over the average daily headcount, not scaled up to a year."
    if not all(each["is_full_period"] for each in rows):
        note += " The exports show only part of a partial period."
    return Table(
        "Turnover by period",
        note,
        [
            *(Column("label", "Period", "text"), _EXITS, _AVERAGE._replace(detail=False)),
            *(_TURNOVER, _PROMOTIONS, _NOTE._replace(label="Covers")),
        ],
        rows,
    )


def _quarter(figures: Figures) -> str:
    months = format_months(figures.turnover["quarter_to_date"]["period_start"], figures.month)
    return f"Fiscal quarter {figures.current['fiscal_quarter']}, {months}."


def _reasons(figures: Figures, reasons: Reasons | None) -> Table:
    title = "Why people left"
    columns = [Column("label", "Reason", "text"), _EXITS._replace(bar=True), _TURNOVER]
    if reasons is None:
        note = "Shown once a quarter, so that comparing two reports cannot reveal anyone's reason."
        return Table(title, note, columns, [], "See the report of a fiscal quarter's last month.")
    period = figures.turnover["quarter_to_date"]
    name = pl.col("reason_name")
    separations = reasons.separations.sort(name.is_null(), -pl.col("exits"), name)
    is_split = separations["reason_class"].is_not_null().any()
    labels = {
        "voluntary": "Voluntary",
        "involuntary": "Involuntary",
        "unclassified": "Not classified",
        None: "Other separations" if is_split else "Separations",
    }
    rows: list[Row] = []
    for kind, label in labels.items():
        parts = separations.filter(pl.col("reason_class").eq_missing(kind))
        if parts.is_empty():
            continue
        rows.append({"label": label, "exits": (exits := parts["exits"].sum())})
        if kind and period["turnover_rate"]:
            rows[-1]["turnover_rate"] = exits / period["average_headcount"]
        if parts["reason_name"].is_not_null().any():
            rows += parts.select(
                "exits", label=name.fill_null("Other reasons"), indented=True
            ).to_dicts()
    since = "Entered after the quarter" if reasons.entered_late > 0 else "Taken back since"
    rest = {since: reasons.entered_late, "Vanished": period["vanished"]}
    rows += [{"label": label, "exits": exits} for label, exits in rest.items() if exits]
    return Table(
        title,
        f"{_quarter(figures)} No reason is named that fewer than {SMALLEST_GROUP} people had, "
        "or that every leaver had.",
        columns,
        rows,
        "Nobody left." if figures.current["exits_known"] else "The exports cannot show who left.",
        period | {"label": "All exits"},
    )


def _voluntary(figures: Figures, reasons: Reasons) -> Table | None:
    if reasons.voluntary.height < 2:
        return None
    return Table(
        "Voluntary turnover",
        f"{_quarter(figures)} A group is named where at least {SMALLEST_GROUP} left by "
        f"choice and {SMALLEST_GROUP} otherwise.",
        [
            Column("name", _GROUP_TITLES[reasons.voluntary_kind][1], "text"),
            Column("exits", "Separations"),
            Column("voluntary_exits", "Voluntary"),
            Column("voluntary_rate", "Voluntary turnover", "percent"),
        ],
        _named(reasons.voluntary).to_dicts(),
    )


def _named(groups: pl.DataFrame) -> pl.DataFrame:
    """The remainder gets a name, and groups that share one get their codes beside it."""
    name = pl.col("name")
    told_apart = pl.when(name.is_duplicated()).then(pl.format("{} ({})", name, "code"))
    return groups.with_columns(name=pl.coalesce(told_apart, name, pl.lit("All others")))


def _groups(figures: Figures, kind: str) -> Table | None:
    title, label = _GROUP_TITLES[kind]
    groups, now = figures.groups[kind], figures.current
    # A single group would only repeat the total.
    if kind != "department" and groups.height < 2:
        return None
    period = figures.turnover["rolling_12_months"]
    months = format_count(period["months_covered"], "month")
    shown = pl.format(
        "{} of {}", period["months_covered"] - pl.col("months_folded"), pl.lit(months)
    )
    rows = _named(groups).with_columns(note=shown)
    note = f"{figures.month:%B %Y}, and the {months} up to then. Those with most exits come first."
    if groups["code"].has_nulls() and groups.height > 1:
        note += (
            f" “All others” has the groups of fewer than {SMALLEST_GROUP} people, and any that "
            "are needed to hide them."
        )
    if rows["note"].count():
        note += " A group's missing months are counted there."
    if now["reorganised"]:
        note += " The change leaves out those who came or went by reorganisation."
    if not now["exits_known"]:
        rows = rows.with_columns(turnover_rate=None, period_rate=None)
    total = now | {
        "name": "Total",
        "net_moves": 0,
        "change": now["closing_headcount"] - now["opening_headcount"],
        "period_exits": period["exits"],
        "period_rate": period["turnover_rate"],
    }
    return Table(
        title,
        note,
        [
            *(Column("name", label, "text"), _OPENING, _HIRES, _APPEARED._replace(detail=True)),
            *(Column("net_moves", "Net moves", "change", detail=True), _EXITS),
            Column("closing_headcount", "Closing"),
            Column("change", "Change", "change"),
            *(*_fte(groups), _PROMOTIONS, _AVERAGE, _TURNOVER._replace(detail=True)),
            Column("period_exits", f"Exits, {months}", bar=True),
            Column("period_rate", f"Turnover, {months}", "percent"),
            _NOTE._replace(label="Covers"),
        ],
        rows.to_dicts() if groups["code"].count() else [],
        _TOO_FEW,
        total,
    )


def _bands(bands: pl.DataFrame, label: str) -> list[Row]:
    """The rows, unless the remainder is all that is left."""
    named = bands.with_columns(pl.col(label).fill_null("All others"))
    return named.to_dicts() if bands[label].count() else []


def _tenure(figures: Figures) -> Table:
    return Table(
        "Tenure",
        "Unbroken employment at the month's close.",
        [
            Column("tenure_band", "Employed for", "text"),
            Column("closing_headcount", "People", bar=True),
        ],
        _bands(figures.tenure, "tenure_band"),
        _TOO_FEW,
    )


def _early_attrition(company: CompanyFigures) -> Table:
    note = (
        pl.when(pl.col("hires").is_null())
        .then(pl.lit(f"Under {SMALLEST_GROUP} hires so far"))
        .when(pl.col("early_exits").is_null())
        .then(pl.lit("90 days not over"))
    )
    rows = [
        cohort | {"hired": format_months(cohort["first"], cohort["last"])}
        for cohort in company.cohorts.with_columns(note=note).reverse().to_dicts()
    ]
    return Table(
        "Left within 90 days",
        f"Months are joined until they have {SMALLEST_GROUP} hires.",
        [
            *(Column("hired", "Hired in", "text"), _HIRES, Column("early_exits", "Left")),
            *(Column("share", "Share", "percent"), _NOTE),
        ],
        rows if company.cohorts["hires"].count() else [],
        f"There are fewer than {SMALLEST_GROUP} hires on record.",
    )


def _spans(company: CompanyFigures) -> Table:
    return Table(
        "Span of control",
        "Managers by the size of their team.",
        [Column("band", "Direct reports", "text"), Column("managers", "Managers", bar=True)],
        _bands(company.spans, "band"),
        "The exports show too few managers to divide.",
    )


def _restatements(figures: Figures, company: CompanyFigures) -> Table:
    effect = pl.col("headcount_change")
    signed = pl.when(effect > 0).then(pl.format("+{}", effect)).otherwise(effect.cast(pl.String))
    cause = pl.format(
        "{} ({})", pl.col("cause").replace(RESTATEMENT_CAUSES), signed.str.replace("-", "−")
    )
    causes = (
        company.restatements.sort("cause")
        .group_by("month_start")
        .agg(change=effect.sum(), note=cause.str.join(", "))
    )
    reported = figures.months.drop_nulls("first_reported_headcount")
    return Table(
        "Restatements",
        "Closing headcounts that later entries in ADP have changed, and why.",
        [
            _MONTH,
            Column("first_reported_headcount", "First reported"),
            Column("closing_headcount", "Now"),
            Column("change", "Change", "change"),
            _NOTE._replace(label="Why"),
        ],
        reported.join(causes, on="month_start", maintain_order="left").reverse().to_dicts(),
        "No month has changed since it was first reported.",
    )


def _problems(figures: Figures, company: CompanyFigures) -> Table:
    found = company.problems.with_columns(pl.col("problem").replace(PROBLEMS))
    return Table(
        "Data health",
        f"Records to fix in ADP, as of {format_value(figures.newest_snapshot, 'day')}. "
        "The command “hr-platform list fixes” says which.",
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
            _NOTE._replace(key="file_name", label="File"),
        ],
        figures.snapshots.reverse().to_dicts(),
    )
