"""The feeds that have left hr.toml, found by their receipts so that their files are still shown."""

from collections.abc import Collection

from hr_platform.config import Config
from hr_platform.lake.lake import Area, Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.store import folder_of


def former_areas(lake: Lake, config: Config) -> list[Area]:
    """The area of each feed that has receipts, and that hr.toml does not declare."""
    ledgers = lake.record_path("feeds")
    folders = {folder_of(each.path) for each in lake.store.walk(ledgers)} - {ledgers}
    names = {each.removeprefix(ledgers).split("/")[1] for each in folders}
    areas = []
    for name in sorted(names - {each.lower() for each in config.feeds}):
        receipts = Area(lake.store, lake.settings, name).ledger.read().values()
        if folder := _folder_of_feed(lake.exports, receipts):
            areas.append(Area(lake.store, lake.settings, name, folder))
    return areas


def was_a_replace_feed(receipts: Collection[Receipt]) -> bool:
    """Whether the last of a feed's files to be accepted replaced its table."""
    modes = [each.contents.applied_as for each in receipts if each.contents]
    return next(filter(None, reversed(modes)), "").startswith("replace")


def _folder_of_feed(top: Area, receipts: Collection[Receipt]) -> str | None:
    """The feed's `folder`, by where its newest file lies within the lake's three folders."""
    folders = [
        folder_of(receipt.path).removeprefix(f"{each}/")
        for receipt in receipts
        for each in (top.unprocessed, top.held, top.processed)
        if receipt.path.startswith(f"{each}/")
    ]
    return folders[-1] if folders else None
