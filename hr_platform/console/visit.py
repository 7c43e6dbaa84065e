"""What a page is given: the console's shared parts, and one person's request."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import urlencode

import polars as pl
from cachetools import LRUCache
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from hr_platform.config import Config
from hr_platform.console import activity, wording
from hr_platform.console.access import Role, User
from hr_platform.console.tasks import Tasks
from hr_platform.errors import UsageError
from hr_platform.ingest.views import read_last_seen
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Lake
from hr_platform.lists.directory import build_directory
from hr_platform.lists.spreadsheets import as_workbook
from hr_platform.marts.project import build_mark
from hr_platform.marts.queries import GoldReader, PublishedMarts
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.people import stored_records
from hr_platform.report.figures import Figures, Setting, gather_figures
from hr_platform.report.presentation import format_count
from hr_platform.report.settled import with_settled_reasons
from hr_platform.schema.attributes import attributes_of
from hr_platform.schema.tables import build_schema
from hr_platform.warehouse.warehouse import open_warehouse

T = TypeVar("T")
PAGE_ROWS = 100
EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_TEMPLATES = Environment(
    loader=PackageLoader("hr_platform.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["BEHIND"] = wording.BEHIND
_TEMPLATES.filters |= {
    "shown": wording.shown,
    "counted": format_count,
    "as_sentence": wording.as_sentence,
    "title_of": wording.title,
    "in_console": wording.in_console,
}


class NoFigures(Exception):
    """Nothing is published yet."""


@dataclass
class Console:
    """What all requests share."""

    lake: Lake
    tasks: Tasks
    # None where people sign in.
    key: str | None
    dagster: str | None
    gold: GoldReader = field(init=False)

    def __post_init__(self) -> None:
        self.gold = GoldReader(self.lake)
        self._caches: dict[str, LRUCache[Hashable, tuple[Lock, list[Any]]]] = {
            "directory": LRUCache(1),
            "names": LRUCache(64),
            "report": LRUCache(1),
            "lists": LRUCache(4),
            "answers": LRUCache(64),
        }
        self._lock = Lock()

    def cached(self, kind: str, marts: PublishedMarts, key: Hashable, ask: Callable[[], T]) -> T:
        """The result of `ask`, kept for one refresh. If many ask at once, it runs only once."""
        with self._lock:
            lock, answer = self._caches[kind].setdefault((marts.refresh.id, key), (Lock(), []))
        with lock:
            if not answer:
                answer.append(ask())
            return answer[0]


@dataclass(frozen=True)
class Paged:
    """One page of many rows."""

    first: int
    last: int
    total: int
    previous: str | None
    next: str | None

    @property
    def rows(self) -> slice:
        return slice(self.first - 1, self.last)


@dataclass
class Visit:
    console: Console
    request: Request
    config: Config
    user: User | None
    form: FormData = field(default_factory=FormData)
    # Whether this request has read figures that lack a change to the warehouse.
    is_behind: bool = False

    @property
    def role(self) -> Role:
        return self.user.role if self.user else Role.NONE

    @property
    def is_analyst(self) -> bool:
        return self.role >= Role.ANALYST

    @property
    def is_administrator(self) -> bool:
        return self.role == Role.ADMINISTRATOR

    @property
    def by(self) -> str:
        """The name that is kept with this user's decisions."""
        assert self.user
        return self.user.name

    @cached_property
    def restricted(self) -> set[str]:
        """The restricted attributes that are on, whoever asks."""
        return {each.name for each in attributes_of(self.config) if each.restricted}

    @cached_property
    def installation(self) -> Installation:
        """Its warehouse is this thread's own, and connects only if it is used."""
        lake = self.console.lake
        warehouse = open_warehouse(lake.settings, build_schema(self.config), lake.store)
        return Installation(self.config, lake, warehouse)

    @cached_property
    def _erasures(self) -> frozenset[Erased]:
        return frozenset(stored_records(self.console.lake).values())

    def check_figures(self) -> None:
        """Set `is_behind` if gold lacks a change that the last run saw in the warehouse."""
        if seen := read_last_seen(self.console.lake):
            self.is_behind |= seen.marts_built_from != (seen.last_load_id, build_mark(self.config))

    def ask(self, question: Callable[[PublishedMarts], T]) -> T:
        """Answer from one refresh. Only an administrator's has the restricted mart."""

        def unless_empty(marts: PublishedMarts) -> T:
            if self.calendar(marts).is_empty():
                raise NoFigures
            self.check_figures()
            return question(marts)

        gold = Gold(self.console.lake)
        if not (refresh := gold.current()):
            raise NoFigures
        # An erasure deletes the restricted mart until the next refresh. The others still serve.
        restricted = self.is_administrator and all(
            gold.store.stat(gold.path_of(e)) for e in refresh.marts.values() if e.restricted
        )
        return self.console.gold.ask(unless_empty, restricted=restricted)

    def calendar(self, marts: PublishedMarts) -> pl.DataFrame:
        return self.console.cached(
            "answers", marts, "calendar", lambda: marts.read("dim_month").sort("month_start")
        )

    def cached_until_erasure(
        self, kind: str, marts: PublishedMarts, key: Hashable, ask: Callable[[], T]
    ) -> T:
        """Cache an answer with personal details, which an erasure ends before the next refresh."""
        return self.console.cached(kind, marts, (key, self._erasures), ask)

    def directory(self, marts: PublishedMarts) -> pl.DataFrame:
        """Everyone's row of the directory."""
        ask = partial(build_directory, self.installation, marts)
        return self.cached_until_erasure("directory", marts, None, ask)

    def look_up(self, marts: PublishedMarts, ids: Iterable[str | None]) -> pl.DataFrame:
        """Some people's rows of the directory. Up to a page of them are read without the rest."""
        wanted = frozenset(filter(None, ids))
        if len(wanted) > PAGE_ROWS:
            return self.directory(marts).filter(pl.col("person_id").is_in(list(wanted)))
        ask = partial(build_directory, self.installation, marts, wanted)
        return self.cached_until_erasure("names", marts, wanted, ask)

    def names(self, marts: PublishedMarts, ids: Iterable[str | None]) -> dict[str, str]:
        return dict(self.look_up(marts, ids).select("person_id", "name").drop_nulls().iter_rows())

    def named(self, marts: PublishedMarts, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with a name in front."""
        names = self.look_up(marts, rows["person_id"]).select("person_id", "name")
        joined = rows.join(names, "person_id", "left", maintain_order="left")
        return joined.select("name", pl.exclude("name"))

    def report_figures(self, marts: PublishedMarts) -> Figures:
        """The newest report's protected figures, which are all that a viewer is given."""
        lake = self.console.lake
        setting = Setting.of(lake, self.config.metrics)
        return self.console.cached(
            "report",
            marts,
            setting,
            lambda: with_settled_reasons(gather_figures(marts, setting=setting), lake),
        )

    def record(self, action: str, **about: object) -> None:
        """Write to the activity log. If that fails, so does the request, and nothing is shown."""
        assert self.user
        activity.record(self.console.lake, self.user.id, self.role.name.lower(), action, about)

    def text(self, name: str) -> str:
        """A field of the posted form, or else of the address."""
        value = (self.form or self.request.query_params).get(name)
        return value.strip() if isinstance(value, str) else ""

    def day(self, name: str) -> date | None:
        try:
            return date.fromisoformat(text) if (text := self.text(name)) else None
        except ValueError:
            raise UsageError("Write the date as YYYY-MM-DD.") from None

    def paged(self, total: int) -> Paged:
        pages = max(1, -(-total // PAGE_ROWS))
        wanted = self.text("page")
        page = min(int(wanted), pages) if re.fullmatch("[1-9][0-9]{0,8}", wanted) else 1
        others = [each for each in self.request.query_params.multi_items() if each[0] != "page"]
        previous, following = (
            f"?{urlencode([*others, ('page', each)])}" if 1 <= each <= pages else None
            for each in (page - 1, page + 1)
        )
        return Paged(
            (page - 1) * PAGE_ROWS + 1, min(page * PAGE_ROWS, total), total, previous, following
        )

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        page = _TEMPLATES.get_template(f"{template}.html")
        csrf = self.request.session.get("csrf", "")
        return HTMLResponse(page.render(visit=self, csrf=csrf, **values), status)

    def download(self, workbook: bytes, name: str) -> Response:
        name += "-OUT-OF-DATE" if self.is_behind else ""
        headers = {"Content-Disposition": f'attachment; filename="{name}.xlsx"'}
        return Response(workbook, media_type=EXCEL, headers=headers)

    def table_download(self, rows: pl.DataFrame, title: str) -> Response:
        if self.is_behind:
            rows = rows.with_columns(pl.lit(wording.BEHIND).alias("Warning about this file"))
        return self.download(as_workbook(rows, title), title.lower().replace(" ", "-"))
