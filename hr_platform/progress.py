"""Lets long work report its progress without knowing whether anybody is watching."""

from collections.abc import Collection, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Listener(Protocol):
    def advance(self, task: str, done: int, total: int | None) -> None:
        """Show how far a task has come. `total` is None where it cannot be counted."""

    def notice(self, text: str) -> None:
        """Show why nothing is happening."""


listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(task: str, done: int = 0, total: int | None = None) -> None:
    if watching := listener.get():
        watching.advance(task, done, total)


def notice(text: str) -> None:
    if watching := listener.get():
        watching.notice(text)


def tracked(items: Collection[Item], task: str) -> Iterator[Item]:
    """Yield the items, and report each one as a step of `task`."""
    for done, item in enumerate(items):
        advance(task, done, len(items))
        yield item
