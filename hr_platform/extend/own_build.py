"""Builds and tests the user's models, and records their tables for erasure."""

from collections.abc import Collection, Iterator
from typing import Any

from hr_platform import progress
from hr_platform.errors import PlatformError
from hr_platform.extend.dbt_errors import run_failure
from hr_platform.extend.own_project import PACKAGE, OwnProject, table_name
from hr_platform.extend.preparing import prepare_own_project, remove_other_versions
from hr_platform.installation import Installation
from hr_platform.marts.building import NodeResult, node_of, parse_event, result_of, running_build
from hr_platform.marts.lease import Lease
from hr_platform.warehouse.catalog import read_tables
from hr_platform.warehouse.own_tables import OwnTables

_MOST_LISTED = 5


def build_own_models(
    installation: Installation, assets: Collection[str], lease: Lease, mark: str
) -> Iterator[NodeResult]:
    """Build them all, and record them as built from `mark`. Raises if a model or a test fails.

    No model may have the name of one of the `assets`.
    """
    database = installation.warehouse.database
    tables = OwnTables(database)
    # Files that are refused leave the tables out of date too. Parsing needs no connection.
    tables.begin()
    database.close()
    project = prepare_own_project(installation, assets, again=True)
    remove_other_versions(installation, project)
    selection = ["--select", f"package:{PACKAGE}"]
    for feed in _awaited_feeds(installation, project):
        progress.notice(f"The models that read the feed {feed} wait for its first rows.")
        selection += ["--exclude", f"source:feeds.{feed}+"]
    tables.begin(project.tables)
    # A deleted, renamed or moved model's table would pass for current, or stay open to readers.
    # The manifest has our marts too, so one that has taken over a listed name is kept.
    tables.drop_all_but([*project.tables, *map(table_name, project.manifest.models)])
    # dbt is another process, and DuckDB admits one at a time.
    database.close()
    failures: set[str] = set()
    try:
        with running_build(project.dbt, lease, *selection) as dbt:
            for event in map(parse_event, dbt.stdout or ()):
                failures.update(filter(None, [_failure_in(event, project)]))
                if result := result_of(event, project.manifest):
                    yield result
    finally:
        if is_overtaken := tables.were_dropped():
            # The build may have read what has been erased since.
            tables.begin(project.tables)
            tables.drop()
    if is_overtaken:
        raise PlatformError("An erasure came during their build. `hr-platform load` tries again.")
    if dbt.returncode:
        reasons = sorted(failures)[:_MOST_LISTED]
        raise PlatformError("\n".join(reasons) or "dbt stopped without giving a reason.")
    tables.mark(mark)


def _failure_in(event: dict[str, Any], project: OwnProject) -> str | None:
    """The file and the reason, if the event tells of a failure."""
    data, kind = event["data"], event["info"].get("name")
    compiled = project.dbt.target_path / "run"
    if kind == "MainEncounteredError":
        return run_failure(data["exc"], project.files, compiled)
    if kind != "RunResultError":
        return None
    # A unit test is not among the nodes.
    node = node_of(event, project.manifest)
    file = project.file_of(node) if node else project.files.folder
    if not node or data["msg"].startswith("Got "):
        return f"{file}: the test {data['node_info']['node_name']} fails."
    return f"{file}: {run_failure(data['msg'], project.files, compiled)}"


def _awaited_feeds(installation: Installation, project: OwnProject) -> list[str]:
    """The feeds that a model reads, and that have no table yet."""
    stored = read_tables(installation.warehouse.database)
    read = {key for each in project.nodes for key in each["depends_on"]["nodes"]}
    return [
        name
        for name in installation.config.feeds
        if name.lower() not in stored and f"source.dbt_hr.feeds.{name}" in read
    ]
