"""The page's charts, as static SVG.

No text from an export goes into them, because the page includes them without escaping.
"""

import math
from typing import Any

import altair as alt
import polars as pl
import vl_convert

from hr_platform.report.figures import BRIDGE, Figures
from hr_platform.report.presentation import format_value

MONTHS_SHOWN = 36
INK, MUTED, RULE = "#16222e", "#55626f", "#e3e8ed"
BLUE, PALE, GREEN, RED = "#1f4e79", "#a9bfd4", "#2a7f62", "#b8492f"


def draw_charts(figures: Figures) -> dict[str, str]:
    """The SVG of each chart, by the key that the page uses."""
    months = figures.months.tail(MONTHS_SHOWN).select(
        "turnover_rate",
        "closing_headcount",
        month=pl.col("month_start").dt.strftime("%b %Y"),
        has_snapshot=~pl.col("month_start").is_in(figures.months_without_snapshot),
        # Incomplete and reconstructed months are drawn paler, because they are less certain.
        is_observed=pl.col("is_complete") & ~pl.col("is_reconstructed"),
    )
    charts = {
        "trend": _trend(months),
        "bridge": _bridge(figures.current),
        "turnover": _turnover(months),
    }
    return {name: _svg(chart) for name, chart in charts.items()}


def _svg(chart: alt.LayerChart) -> str:
    styled = (
        chart.properties(width=430, height=235, padding=2, background="transparent")
        .properties(autosize=alt.AutoSizeParams(type="fit", contains="padding"))
        # ARIA labels are off, because the page describes each chart and has its table.
        .configure(font="Helvetica, Arial, sans-serif", aria=False)
        .configure_view(stroke=None)
        .configure_axis(title=None, labelColor=MUTED, labelFontSize=12, labelPadding=6)
        .configure_axisX(labelAngle=0, domainColor=PALE, tickColor=PALE)
        .configure_axisY(domain=False, ticks=False, gridColor=RULE)
        .configure_text(fontSize=13, fontWeight="bold", color=INK)
    )
    # The renderer refuses a wrong chart too, so validating it first only takes time.
    return vl_convert.vegalite_to_svg(styled.to_dict(validate=False), allowed_base_urls=[])


def _by_month(months: pl.DataFrame) -> alt.Chart:
    """A chart with the months along its x axis, of which at most five are labelled."""
    step = next(step for step in (1, 2, 3, 6, 12) if months.height <= step * 5)
    axis = alt.Axis(values=months["month"].reverse().gather_every(step).to_list())
    scale = alt.Scale(domain=months["month"].to_list())
    return alt.Chart(alt.Data(values=months.to_dicts())).encode(
        x=alt.X("month:O", axis=axis, scale=scale)
    )


def _newest(chart: alt.Chart, months: pl.DataFrame) -> alt.Chart:
    return chart.transform_filter(alt.FieldEqualPredicate(field="month", equal=months["month"][-1]))


def _trend(months: pl.DataFrame) -> alt.LayerChart:
    counts = months["closing_headcount"].to_list()
    # A margin above and below keeps a small change from looking like a large one.
    margin = max(2, math.ceil(max(counts) * 0.025))
    scale = alt.Scale(domain=[max(0, min(counts) - margin), max(counts) + margin], nice=True)
    axis = alt.Axis(format=",d", tickMinStep=1, tickCount=4)
    line = _by_month(months).encode(y=alt.Y("closing_headcount:Q", scale=scale, axis=axis))
    has_fallen = counts[-1] < max(counts[-2:])
    fill = alt.condition("datum.is_observed", alt.value(BLUE), alt.value("white"))
    return alt.LayerChart(
        layer=[
            line.mark_line(color=PALE, strokeWidth=2, strokeDash=[4, 3]),
            line.transform_filter("datum.is_observed").mark_line(color=BLUE, strokeWidth=2.5),
            line.transform_filter("datum.has_snapshot")
            .mark_point(stroke=BLUE, strokeWidth=1, size=24, opacity=1)
            .encode(fill=fill),
            _newest(line, months)
            .mark_text(dy=15 if has_fallen else -13)
            .encode(text=alt.Text("closing_headcount:Q", format=",d")),
        ]
    )


def _bridge(month: dict[str, Any]) -> alt.LayerChart:
    """A waterfall from the month's opening headcount to its closing one."""
    opening, hires, appeared, separations, vanished, closing = (month[key] or 0 for key in BRIDGE)
    peak, low = opening + hires + appeared, min(opening, closing)
    # The axis starts above zero, or a month's movements would be too thin to see.
    floor = max(0, low - max(peak - low, 2))
    steps = [("Opening", floor, opening, format_value(opening, "count"), BLUE)]
    level = opening
    flows = {"Hires": hires, "Appeared": appeared, "Separations": -separations}
    for name, change in (flows | {"Vanished": -vanished}).items():
        if change or name in ("Hires", "Separations"):
            colour = GREEN if change > 0 else RED
            label = "unknown" if month[name.lower()] is None else format_value(change, "change")
            steps.append((name, level, level + change, label, colour))
            level += change
    steps.append(("Closing", floor, closing, format_value(closing, "count"), BLUE))
    bars = pl.DataFrame(steps, ["step", "start", "end", "label", "colour"], orient="row")
    bars = bars.with_columns(top=pl.max_horizontal("start", "end"), next=pl.col("step").shift(-1))
    scale = alt.Scale(domain=[floor, peak + max(peak - floor, 1) * 0.12], nice=False, zero=False)
    chart = alt.Chart(alt.Data(values=bars.to_dicts())).encode(
        x=alt.X(
            "step:N",
            scale=alt.Scale(domain=bars["step"].to_list(), paddingInner=0.3),
            axis=alt.Axis(ticks=False),
        ),
        y=alt.Y("end:Q", scale=scale, axis=alt.Axis(values=[floor], format=",d", grid=False)),
    )
    # A white gap marks the bars that do not start from zero.
    axis_break = (
        chart.transform_filter(f"datum.colour == '{BLUE}' && {floor} > 0")
        .mark_tick(color="white", thickness=4, opacity=1, width=alt.RelativeBandSize(1))
        .encode(y=alt.datum(floor + (low - floor) / 4))
    )
    return alt.LayerChart(
        layer=[
            chart.transform_filter("datum.next").mark_rule(color=PALE).encode(x2="next:N"),
            chart.mark_bar().encode(y2="start:Q", color=alt.Color("colour:N", scale=None)),
            axis_break,
            chart.mark_text(dy=-9).encode(y="top:Q", text="label:N"),
        ]
    )


def _turnover(months: pl.DataFrame) -> alt.LayerChart:
    highest = max(0.01, *months["turnover_rate"].fill_null(0))
    bars = _by_month(months).encode(
        y=alt.Y(
            "turnover_rate:Q",
            scale=alt.Scale(domain=[0, highest * 1.1]),
            axis=alt.Axis(format=".1~%", tickCount=4),
        )
    )
    colour = alt.condition("datum.is_observed", alt.value(BLUE), alt.value(PALE))
    width = min(40, 270 / months.height)
    layers = [bars.mark_bar(size=width).encode(color=colour)]
    if not months["turnover_rate"].sum():
        known = months["turnover_rate"].count()
        text = "No exits in the months that are known" if known else "Not known yet"
        notice = alt.Chart(alt.Data(values=[{}])).mark_text(fontWeight="normal", color=MUTED)
        layers.append(notice.encode(text=alt.value(text)))
    return alt.LayerChart(layer=layers)
