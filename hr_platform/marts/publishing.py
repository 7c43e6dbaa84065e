"""Publishes the marts as gold, all at once."""

import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold, Refresh
from hr_platform.lake.lake import Lake
from hr_platform.marts.lease import Lease

# The one model of models/restricted/ that is published.
RESTRICTED_MART = "restricted_person_month"


@dataclass(frozen=True)
class Mart:
    """A model to publish: its name in dbt and in gold, and its table in the warehouse."""

    name: str
    schema: str
    table: str
    restricted: bool = False


class BuiltMarts(Protocol):
    """The marts as dbt has left them in the warehouse."""

    def built_from(self) -> tuple[int, str] | None: ...

    def write_parquet(self, schema: str, table: str, file: Path) -> None: ...


def marts_of(nodes: Iterable[Mapping[str, Any]]) -> list[Mart]:
    """The models to publish, among the nodes of dbt's manifest."""
    return [
        Mart(node["name"], node["schema"], node["alias"], node["name"] == RESTRICTED_MART)
        for node in nodes
        if node["resource_type"] == "model"
        and node["config"]["materialized"] != "ephemeral"
        and (node["fqn"][1] == "marts" or node["name"] == RESTRICTED_MART)
    ]


def publish(
    lake: Lake, lease: Lease, built: BuiltMarts, marts: Iterable[Mart], build_mark: str
) -> Refresh | None:
    """Make the marts the current gold, and delete all other gold.

    Returns None, and publishes nothing, unless they are a whole build with that mark.
    """
    gold, built_from = Gold(lake), built.built_from()
    if not built_from or built_from[1] != build_mark:
        return None
    pointer, refresh_id = lake.store.stat(gold.pointer), uuid.uuid4().hex
    scratch = lake.settings.make_home() / "scratch" / "gold"
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        files = {}
        for mart in marts:
            lease.check()
            built.write_parquet(mart.schema, mart.table, file := scratch / "mart.parquet")
            files[mart.name] = gold.add(refresh_id, mart.name, file, restricted=mart.restricted)
        if built.built_from() != built_from:
            raise PlatformError(
                "The marts changed while they were being published, so nothing was. "
                "`hr-platform load` tries again."
            )
        refresh = Refresh(
            id=refresh_id, published_at=datetime.now(UTC), built_from=built_from, marts=files
        )
        lease.confirm()
        gold.swap(refresh, pointer)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        _prune(gold, lease)
    return refresh


def _prune(gold: Gold, lease: Lease) -> None:
    """Delete all but the current refresh at once. A reader of an older one starts again."""
    # Listed before the lease is confirmed, so that none of them is a later holder's.
    files = gold.files()
    lease.confirm()
    for path in gold.leftovers(gold.current(), files):
        gold.store.delete(path)
    gold.remove_unfinished()
