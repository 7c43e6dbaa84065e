"""Arguments that several commands share."""

from datetime import datetime
from typing import Annotated, Any

import typer


def day_option(name: str, description: str) -> Any:
    return typer.Option(name, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=description)


SnapshotDate = Annotated[
    datetime | None, day_option("--date", "The snapshot date, in place of the one in the name.")
]
NoMarts = Annotated[bool, typer.Option("--no-marts", help="Leave the marts for a later run.")]
