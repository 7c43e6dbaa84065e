"""The report as one HTML page. It has no script and fetches nothing, so it works offline."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from hr_platform.report.figures import Figures
from hr_platform.report.presentation import TERMS, format_value
from hr_platform.report.sections import build_tables
from hr_platform.report.summary import summarise


def render_page(figures: Figures) -> str:
    """The whole page as HTML, with its styles and charts inside it."""
    # Imported here, because Altair is slow to import and most commands draw nothing.
    from hr_platform.report.charts import MONTHS_SHOWN, draw_charts

    templates = Environment(
        loader=PackageLoader("hr_platform.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["format_value"] = format_value
    return templates.get_template("page.html").render(
        summary=summarise(figures),
        tables=build_tables(figures),
        charts=draw_charts(figures),
        charted=figures.months.tail(MONTHS_SHOWN).to_dicts(),
        has_gaps=bool(figures.months_without_snapshot),
        terms=TERMS,
    )
