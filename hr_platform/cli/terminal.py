"""Messages and progress bars."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from hr_platform import progress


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
def progress_bar(description: str) -> Iterator[None]:
    """One bar, which follows whatever loop is running. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import Progress

    console = Console(file=sys.stderr)
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        token = progress.listener.set(
            lambda doing, done, total: bar.update(
                task, description=doing, completed=done, total=total
            )
        )
        try:
            yield
        finally:
            progress.listener.reset(token)
