"""The starter report: one page in PBIR, Power BI's format of JSON files."""

from typing import Any

Json = dict[str, Any]
PAGE = "workforce"
_FTE = ("Closing FTE", "People without FTE")
_FLOWS = ("Opening headcount", "Hires", "Appeared", "Exits", "Closing headcount")
_RATES = ("Average headcount", "Turnover", "Voluntary turnover")


def with_schema(schema: str, /, **content: Any) -> Json:
    """A file's content, with the address that names its format. Nothing fetches that."""
    address = f"https://developer.microsoft.com/json-schemas/fabric/{schema}/schema.json"
    return {"$schema": address, **content}


def report_files() -> dict[str, Json]:
    """The report's definition, by path. It uses only what every model has."""
    month = _column("Month", "month_start", "Month")
    department = _column("Department", "department_name", "Department")
    slicers = {
        "year": _column("Month", "fiscal_year", "Fiscal year"),
        "quarter": _column("Month", "fiscal_quarter", "Fiscal quarter"),
        "month": month,
        "department": department,
        "leader": _column("Reporting line", "leader_person_id", "Leader"),
    }
    headline = _measures("Closing headcount", *_FTE, *_RATES[1:], "Days behind turnover")
    # Two departments may have one name, so the code keeps them apart.
    by_department = [_column("Department", "department_code", "Code"), department]
    visuals = [
        *(
            _visual(name, "slicer", (10, 10 + 142 * place, 200, 132), Values=[field])
            for place, (name, field) in enumerate(slicers.items())
        ),
        _visual("headline", "cardVisual", (220, 10, 1050, 120), Data=headline),
        _visual(
            "headcount",
            "lineChart",
            (220, 140, 520, 260),
            Category=[month],
            Y=_measures("Closing headcount"),
        ),
        _visual(
            "turnover",
            "lineChart",
            (750, 140, 520, 260),
            Category=[month],
            Y=_measures(*_RATES[1:]),
        ),
        _visual(
            "departments",
            "tableEx",
            (220, 410, 1050, 300),
            Values=by_department + _measures(*_FLOWS, *_FTE, *_RATES),
        ),
    ]
    return {
        "version.json": _part("versionMetadata/1.0.0", version="2.0.0"),
        "report.json": _part("report/3.0.0", themeCollection={}),
        "pages/pages.json": _part("pagesMetadata/1.0.0", pageOrder=[PAGE], activePageName=PAGE),
        f"pages/{PAGE}/page.json": _part(
            "page/2.0.0",
            name=PAGE,
            displayName="Workforce",
            displayOption="FitToPage",
            width=1280,
            height=720,
        ),
    } | {f"pages/{PAGE}/visuals/{each['name']}/visual.json": each for each in visuals}


def _part(schema: str, **content: Any) -> Json:
    return with_schema(f"item/report/definition/{schema}", **content)


def _visual(name: str, kind: str, box: tuple[int, int, int, int], **roles: list[Json]) -> Json:
    state = {role: {"projections": fields} for role, fields in roles.items()}
    return _part(
        "visualContainer/2.4.0",
        name=name,
        position=dict(zip(("x", "y", "width", "height"), box, strict=True)),
        visual={"visualType": kind, "query": {"queryState": state}},
    )


def _column(table: str, name: str, label: str) -> Json:
    return _field("Column", table, name) | {"displayName": label}


def _measures(*names: str) -> list[Json]:
    return [_field("Measure", "Figures", name) for name in names]


def _field(kind: str, table: str, name: str) -> Json:
    return {
        "field": {kind: {"Expression": {"SourceRef": {"Entity": table}}, "Property": name}},
        "queryRef": f"{table}.{name}",
        "nativeQueryRef": name,
    }
