"""Remembers each feed in the lake, so that its files are found after it has left hr.toml."""

from contextlib import suppress

from pydantic import ValidationError

from hr_platform.config import Config, Feed
from hr_platform.lake.lake import Lake
from hr_platform.lake.store import MissingError

_FOLDER = "feed-declarations"


def keep_declaration(lake: Lake, name: str, feed: Feed) -> None:
    path, content = lake.record_path(f"{_FOLDER}/{name.lower()}"), feed.model_dump_json().encode()
    if not lake.store.stat(path) or lake.store.read(path) != content:
        lake.store.write(path, content, replace=True)


def former_feeds(lake: Lake, config: Config) -> dict[str, Feed]:
    """The feeds that hr.toml no longer has, as last declared, under their names in lower case."""
    declared, former = {name.lower() for name in config.feeds}, {}
    for entry in lake.store.files(lake.record_path(_FOLDER)):
        if entry.name not in declared:
            with suppress(MissingError, ValidationError):
                former[entry.name] = Feed.model_validate_json(lake.store.read(entry.path))
    return former
