"""Lets long loops show progress on a terminal without knowing that there is one."""

from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

# Called with the task's description, the items done and the items in all.
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def tracked(items: Collection[Item], description: str) -> Iterator[Item]:
    report = listener.get()
    for done, item in enumerate(items):
        if report:
            report(description, done, len(items))
        yield item
    if report and items:
        report(description, len(items), len(items))
