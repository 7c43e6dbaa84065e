"""Explore: any measure by one or two attributes, and the people behind each number."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import polars as pl
from starlette.responses import Response

from hr_platform.console.pages import home
from hr_platform.console.plotting import LineChart, line_chart
from hr_platform.console.view import MONTH, View, where
from hr_platform.console.visit import Visit
from hr_platform.console.wording import shown, title
from hr_platform.marts.behind import people_behind
from hr_platform.marts.cuts import MEASURES, NAMED, TEAM, Cut, attributes, measure
from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.marts.queries import PublishedMarts

_PEOPLE = (TEAM, "manager_person_id")
# The attributes whose values are codes or ADP's own words, and so name nobody.
_LOGGED = {*NAMED, *_PEOPLE, "job_title", "worker_category", "business_unit", "tenure_band"}
_KINDS = {"average_headcount": "decimal", "fte": "decimal"}
_KINDS |= dict.fromkeys(["turnover_rate", "voluntary_rate"], "percent")
_MOST_COLUMNS, _MOST_LINES = 48, 5


def open_to(visit: Visit, marts: PublishedMarts) -> dict[str, pl.DataType]:
    """The attributes that this person may use. hr.toml may restrict one before gold follows."""
    known = visit.console.cached("answers", marts, "attributes", lambda: attributes(marts))
    allowed = {name: dtype for name, dtype in known.items() if name not in visit.restricted}
    if RESTRICTED_MART in marts.names:
        is_on = visit.restricted | ({"age_band"} if "birth_year" in visit.restricted else set())
        allowed |= {n: t for n, t in attributes(marts, restricted=True).items() if n in is_on}
    return allowed | {TEAM: pl.String()}


def label_of(row: dict[str, Any], name: str) -> str:
    if name == MONTH:
        return shown(row[name], "month")
    return shown(row.get(f"{NAMED.get(name)}_name") or row[name]) or "Not given"


@dataclass
class Exploration:
    """One view, answered from one refresh."""

    visit: Visit
    marts: PublishedMarts

    @cached_property
    def months(self) -> list[Any]:
        return self.visit.calendar(self.marts)[MONTH].to_list()

    @cached_property
    def attributes(self) -> dict[str, pl.DataType]:
        return open_to(self.visit, self.marts)

    @cached_property
    def view(self) -> View:
        return View.parse(self.visit.request.query_params, self.months, self.attributes)

    @property
    def kind(self) -> str:
        return _KINDS.get(self.view.measure, "count")

    def cut(self, view: View) -> Cut:
        return view.cut(restricted=bool(view.attributes & {*self.visit.restricted, "age_band"}))

    def figures(self, view: View) -> pl.DataFrame:
        """All measures of a view."""
        ask = partial(measure, self.marts, self.cut(view))
        return self.visit.cached_until_erasure(
            "answers", self.marts, replace(view, measure=""), ask
        )

    @cached_property
    def total(self) -> dict[str, Any]:
        return self.figures(replace(self.view, by=())).row(0, named=True)

    @cached_property
    def rate_basis(self) -> dict[str, Any]:
        """The `average` headcount under a rate, and the months `left_out` for unknown exits."""
        known = self.visit.calendar(self.marts).select(MONTH, "exits_known")
        months = self.figures(replace(self.view, by=(MONTH,))).join(known, MONTH)
        counted = months.filter("exits_known")
        days = counted["days_counted"].sum()
        return {
            "average": float(counted["person_days"].sum()) / float(days) if days else None,
            "left_out": months.height - counted.height,
        }

    def groups(self, name: str, view: View | None = None) -> pl.DataFrame:
        """An attribute's `key`, `label` and `value` for each group: the largest or oldest first."""
        rows = self.figures(replace(view or self.view, by=(name,)))
        groups = rows.select(key=name, label=self._labels(rows, name), value=self.view.measure)
        if name == MONTH:
            return groups
        return groups.sort("value", "label", descending=[True, False], nulls_last=True)

    def cells(self, row_keys: pl.Series) -> dict[tuple[Any, Any], Any]:
        """The values of two attributes' groups, for some of the first's."""
        rows = self.figures(self.view).select(*self.view.by, self.view.measure)
        rows = rows.filter(pl.first().is_in(row_keys.implode(), nulls_equal=True))
        return {(row, column): value for row, column, value in rows.iter_rows()}

    def chart(self) -> LineChart | None:
        """The chart of a view by month: one line, or one for each of the largest groups."""
        view = self.view
        months = self.groups(MONTH)
        series = [(title(view.measure), dict(months.select("key", "value").iter_rows()))]
        for other in set(view.by) - {MONTH}:
            rows = self.figures(view)
            series = []
            for key, label, _ in self.groups(other).head(_MOST_LINES).iter_rows():
                of_group = rows.filter(pl.col(other).eq_missing(key))
                series.append((label, dict(of_group.select(MONTH, view.measure).iter_rows())))
        return line_chart(months["key"].to_list(), series, 0.001 if self.kind == "percent" else 1)

    def conditions(self) -> list[tuple[str, View]]:
        """Each filter in words, and the view without it."""
        view, found = self.view, []
        if view.leader:
            leader = self.visit.names(self.marts, [view.leader]).get(view.leader, view.leader)
            found.append((f"Organisation of {leader}", view.under(None)))
        for name, value in view.filters:
            rows = pl.DataFrame({name: [value]}, {name: self.attributes[name]})
            if kind := NAMED.get(name):
                rows = rows.join(self.marts.read(f"dim_{kind}"), name, "left")
            label = rows.select(self._labels(rows, name)).item()
            found.append((f"{title(name)}: {label}", view.without(name, value)))
        return found

    def table(self) -> pl.DataFrame:
        """The whole view, with a row for each figure."""
        rows, view = self.figures(self.view), self.view
        return rows.select(
            *(self._labels(rows, name).alias(title(name)) for name in view.by),
            pl.col(view.measure).alias(title(view.measure)),
            pl.lit(f"{view.first:%Y-%m} to {view.last:%Y-%m}").alias("Period of this view"),
            pl.lit("; ".join(text for text, _ in self.conditions())).alias("Filters of this view"),
        )

    def people(self) -> pl.DataFrame:
        view = replace(self.view, by=())
        ask = partial(people_behind, self.marts, self.cut(view), view.measure)
        return self.visit.cached_until_erasure("lists", self.marts, view, ask)

    def record(self, action: str, **about: object) -> None:
        """Log the view. Anything can be typed into an address, so only known values are logged."""
        view = self.view
        filters = [
            where(name, value)
            for name, value in view.filters
            if name in _LOGGED - self.visit.restricted and value in self._values(name)
        ]
        is_known = view.leader and self.visit.look_up(self.marts, [view.leader]).height
        self.visit.record(
            action,
            measure=view.measure,
            months=f"{view.first:%Y-%m} to {view.last:%Y-%m}",
            attributes=sorted(view.attributes),
            filters=filters,
            leader=[view.leader] if is_known else [],
            **about,
        )

    def record_people(self, action: str, rows: pl.DataFrame) -> None:
        """Who is in a restricted group is itself restricted, so their IDs are not logged."""
        ids = rows["person_id"].unique(maintain_order=True).to_list()
        self.record(action, rows=rows.height, people=[] if self.cut(self.view).restricted else ids)

    def _values(self, name: str) -> list[Any]:
        return self.figures(replace(self.view, by=(name,), filters=()))[name].to_list()

    def _labels(self, rows: pl.DataFrame, name: str) -> pl.Expr:
        """Groups that share a name are told apart by their codes."""
        if name == MONTH:
            return pl.col(MONTH).dt.strftime("%b %Y")
        code = label = pl.col(name).cast(pl.String)
        if name in _PEOPLE:
            names = self.visit.names(self.marts, rows[name])
            label = code.replace_strict(names, default=code, return_dtype=pl.String)
        elif name in NAMED:
            label = pl.coalesce(f"{NAMED[name]}_name", code)
        is_shared = code.n_unique().over(label) > 1
        told_apart = pl.when(is_shared).then(pl.format("{} ({})", label, code)).otherwise(label)
        return told_apart.replace("", None).fill_null("Not given")


def explore(visit: Visit) -> Response:
    if not visit.is_analyst:
        return home.figures(visit)

    def page(marts: PublishedMarts) -> Response:
        found = Exploration(visit, marts)
        view = found.view
        rows, columns = (*map(found.groups, view.by), pl.DataFrame(), pl.DataFrame())[:2]
        paged = visit.paged(rows.height)
        pick = visit.text("pick") if visit.text("pick") in found.attributes else ""
        choices = found.groups(pick, replace(view, filters=())).sort("label") if pick else None
        if view.leader or {*view.attributes, pick} & {*_PEOPLE, *visit.restricted, "age_band"}:
            found.record("view figures")
        return visit.render(
            "explore",
            found=found,
            view=view,
            measures=MEASURES,
            most_lines=_MOST_LINES,
            rows=rows[paged.rows].rows(),
            columns=columns.head(_MOST_COLUMNS).rows(),
            more_columns=max(0, columns.height - _MOST_COLUMNS),
            cells=found.cells(rows[paged.rows]["key"]) if columns.height else {},
            paged=paged,
            pick=pick,
            choices=[] if choices is None else [(where(pick, e[0]), e[1]) for e in choices.rows()],
        )

    return visit.ask(page)


def download(visit: Visit) -> Response:
    def table(marts: PublishedMarts) -> pl.DataFrame:
        found = Exploration(visit, marts)
        found.record("download figures")
        return found.table()

    return visit.table_download(visit.ask(table), "Figures")


def people(visit: Visit) -> Response:
    def page(marts: PublishedMarts) -> Response:
        found = Exploration(visit, marts)
        rows = _with_amounts(found)
        paged = visit.paged(rows.height)
        rows = visit.named(marts, rows[paged.rows])
        found.record_people("view people", rows)
        return visit.render("behind", found=found, view=found.view, rows=rows, paged=paged)

    return visit.ask(page)


def people_download(visit: Visit) -> Response:
    def listed(marts: PublishedMarts) -> pl.DataFrame:
        found = Exploration(visit, marts)
        rows = visit.named(marts, _with_amounts(found))
        found.record_people("download people", rows)
        return rows

    return visit.table_download(visit.ask(listed).rename(title), "People")


def _with_amounts(found: Exploration) -> pl.DataFrame:
    """The people behind the figure, with what each adds to it unless that is always 1."""
    rows = found.people()
    name = {"average_headcount": "days_employed", "fte": "fte"}.get(found.view.measure, "times")
    is_plain = name == "times" and (rows["amount"] == 1).all()
    return rows.drop("amount") if is_plain else rows.rename({"amount": name})
