"""The options that several commands share."""

from datetime import date, datetime
from typing import Annotated, Any

import typer


def day_option(name: str, description: str) -> Any:
    return _date_option(name, description, "YYYY-MM-DD", "%Y-%m-%d")


def _date_option(name: str, description: str, form: str, pattern: str) -> Any:
    def parse(text: str) -> date:
        try:
            return datetime.strptime(text, pattern).date()
        except ValueError:
            example = date(2025, 3, 31).strftime(pattern)
            raise typer.BadParameter(f"write it as {form}, such as {example}.") from None

    return typer.Option(name, parser=parse, metavar=form, help=description)


FILES = typer.Argument(exists=True, dir_okay=False, metavar="FILE", help="ADP exports.")
SnapshotDate = Annotated[
    date | None, day_option("--date", "The export's date, in place of any in its name.")
]
FeedName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The files belong to [feeds.NAME] in hr.toml."),
]
NoMarts = Annotated[
    bool, typer.Option("--no-marts", help="Save time: leave the figures for a later command.")
]
Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The file's name, or its ID from `status`.")
]
Reason = Annotated[
    str, typer.Option(metavar="TEXT", help="Why. It is kept with your account's name and the time.")
]
Month = Annotated[
    date | None, _date_option("--month", "By default the newest whole month.", "YYYY-MM", "%Y-%m")
]
Leader = Annotated[
    str | None, typer.Option(metavar="ASSOCIATE_ID", help="Only this person's whole organisation.")
]
AsOf = Annotated[date | None, day_option("--as-of", "Use only the exports dated up to this day.")]
