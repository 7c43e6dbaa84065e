"""release and withdraw."""

from typing import Annotated, Any

import typer

from hr_platform.cli.options import NoMarts, SnapshotDate

Name = Annotated[str, typer.Argument(help="The file's name, or its ID from `status`.")]
Reason = Annotated[str, typer.Option(help="Why. It is kept with your account's name and the time.")]


def release(
    name: Name,
    reason: Reason,
    snapshot_date: SnapshotDate = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Accept the loss of this vital column. Repeatable."),
    ] = None,
    no_marts: NoMarts = False,
) -> None:
    """Load a held file anyway, or bring a withdrawn one back.

    Example: hr-platform release Employees_20250331.csv --reason "The plant closed"
    """
    day = str(snapshot_date.date()) if snapshot_date else ""
    _correct("release", no_marts, name=name, reason=reason, date=day, without=without or [])


def withdraw(
    name: Name,
    reason: Reason,
    delete: Annotated[
        bool, typer.Option("--delete", help="Also remove the file's bytes, for good.")
    ] = False,
    no_marts: NoMarts = False,
) -> None:
    """Take a file out. Its date falls back to the file before, or goes.

    Example: hr-platform withdraw Employees_20250331.csv --reason "Run with a filter"
    """
    _correct("withdraw", no_marts, name=name, reason=reason, delete=delete)


def _correct(action: str, no_marts: bool, **config: Any) -> None:
    from hr_platform.cli.runner import writing
    from hr_platform.loading.installation import Installation

    with writing(Installation.load(), marts=not no_marts) as runner:
        runner.run(f"{action}_file", {action: config})
        runner.process_waiting()
