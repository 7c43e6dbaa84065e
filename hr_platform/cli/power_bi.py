"""The command that writes a Power BI project."""

from pathlib import Path
from typing import Annotated

import typer

from hr_platform.cli.outcomes import working
from hr_platform.cli.overwriting import check_out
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
    from hr_platform.schema.attributes import attributes_of

    with working("Writing the project") as installation:
        check_out(folder, installation.settings)
        write_project(installation, folder, restricted=restricted)
    say(f"Wrote the project in {folder}. Open its .pbip file in Power BI Desktop, and refresh.")
    say("The model has a row for each person, so it protects no small group.", "yellow")
    if restricted:
        say("It has the restricted attributes, and every reader sees them.", "yellow")
    elif any(each.restricted for each in attributes_of(installation.config)):
        say("It has no restricted attribute. To have them, give --restricted on every run.")
