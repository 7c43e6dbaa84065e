"""Messages and progress bars."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.console import Console

from hr_platform import progress

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


def say(text: str, style: str | None = None) -> None:
    _print(Console(), text, style)


def complain(text: str) -> None:
    _print(Console(stderr=True), text, "red")


def _print(console: Console, text: str, style: str | None) -> None:
    # File names and headers are users' text: no markup, and no control of the terminal.
    plain = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    printable = plain.encode(console.encoding, "replace").decode(console.encoding)
    console.print(
        printable, style=style, markup=False, emoji=False, highlight=False, soft_wrap=True
    )


@contextmanager
def progress_bar(task: str) -> Iterator[None]:
    """Show one bar that follows whatever work is running. Only a terminal gets the bar itself."""
    from rich.progress import Progress

    console = Console(file=sys.stderr)
    with Progress(
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        token = progress.listener.set(_Bar(bar, bar.add_task(task, total=None)))
        try:
            yield
        finally:
            progress.listener.reset(token)


@dataclass(frozen=True)
class _Bar:
    bar: "Progress"
    task_id: "TaskID"

    def advance(self, task: str, done: int, total: int | None) -> None:
        self.bar.update(self.task_id, description=task, completed=done, total=total)

    def notice(self, text: str) -> None:
        _print(self.bar.console, text, None)
