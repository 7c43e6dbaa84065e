"""The command that writes a Power BI project."""

from pathlib import Path
from typing import Annotated

import typer

from hr_platform.cli.outcomes import working
from hr_platform.cli.terminal import say


def powerbi(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)],
    restricted: Annotated[
        bool, typer.Option("--restricted", help="Add pay and the other restricted attributes.")
    ] = False,
) -> None:
    """Write a Power BI project over the marts, or update its model and keep your own work.

    Example: hr-platform powerbi workforce
    """
    from hr_platform.powerbi.pbip import write_project

    with working("Writing the project") as installation:
        project = write_project(installation, folder, restricted=restricted)
    say(f"Wrote {project}. Open it in Power BI Desktop, and choose Refresh.")
    say("The model has a row for each person, so it protects no small group.", "yellow")
