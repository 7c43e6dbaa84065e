"""Keeps erased people out of a feed's table when it is loaded or rebuilt."""

from collections.abc import Collection

from hr_platform.installation import Installation
from hr_platform.privacy.inventory import known_places
from hr_platform.privacy.lake_files import erased_in
from hr_platform.privacy.warehouse_rows import delete_feed_rows


def person_columns(installation: Installation, name: str) -> tuple[str, ...]:
    """Each person column that the feed has or has had."""
    feeds = known_places(installation).feeds.get(name.lower(), ())
    return tuple(each.person_column for each in feeds if each.person_column)


def ids_to_leave_out(installation: Installation, name: str) -> list[str]:
    """The IDs whose rows the feed's reader drops."""
    return [one for each in erased_in(installation, installation.areas[name]) for one in each.ids]


def clear_after_load(installation: Installation, name: str, left_out: Collection[str]) -> None:
    """Delete the rows of anyone whom another machine erased during the load."""
    erased = erased_in(installation, installation.areas[name])
    if missed := [each for each in erased if not each.ids <= set(left_out)]:
        feeds = known_places(installation).feeds[name.lower()]
        if delete_feed_rows(installation.warehouse, name, feeds, missed):
            installation.warehouse.database.purge()
