"""Keeps erased people out of a feed's table when it is loaded or rebuilt."""

from collections.abc import Collection

from hr_platform.installation import Installation
from hr_platform.privacy.inventory import known_places
from hr_platform.privacy.lake_files import erased_in
from hr_platform.privacy.warehouse_rows import delete_feed_rows


def ids_to_leave_out(installation: Installation, name: str) -> list[str]:
    """The IDs whose rows the feed's reader drops. It goes by today's person column alone."""
    if not installation.config.feeds[name].person_column:
        return []
    return [one for each in erased_in(installation, installation.areas[name]) for one in each.ids]


def clear_after_load(installation: Installation, name: str, left_out: Collection[str]) -> None:
    """Delete the rows that the reader let through.

    Another machine may have erased somebody meanwhile, or the person column is no longer declared.
    """
    erased = erased_in(installation, installation.areas[name])
    if missed := [each for each in erased if not each.ids <= set(left_out)]:
        feeds = known_places(installation).feeds[name.lower()]
        if delete_feed_rows(installation.warehouse, name, feeds, missed):
            installation.warehouse.database.purge()
