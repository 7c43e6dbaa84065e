"""Publishes the marts as gold, all at once."""

import shutil
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold, Refresh
from hr_platform.lake.lake import Lake
from hr_platform.marts.lease import Lease
from hr_platform.marts.manifest import Mart


class BuiltMarts(Protocol):
    """The marts as dbt has left them in the warehouse."""

    def built_from(self) -> tuple[int, str] | None: ...

    def write_parquet(self, schema: str, table: str, file: Path) -> None: ...


def publish(
    lake: Lake, lease: Lease, built: BuiltMarts, marts: Iterable[Mart], build_mark: str
) -> Refresh:
    """Make the marts the current gold, and delete all other gold.

    Raises, and publishes nothing, unless they are a whole build with that mark.
    """
    gold, built_from = Gold(lake), built.built_from()
    if not built_from or built_from[1] != build_mark:
        raise PlatformError(
            "Nothing was published, since the marts are not one whole build under today's "
            "settings. `hr-platform load` builds them."
        )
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
    """Delete every file that is not of the current refresh. A reader of one starts again."""
    # Listed before the lease is confirmed, so that none of them is a later holder's.
    files = gold.files()
    lease.confirm()
    for path in gold.leftovers(gold.current(), files):
        gold.store.delete(path)
    gold.remove_unfinished()
