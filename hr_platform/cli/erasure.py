"""erase."""

from typing import Annotated

import typer

from hr_platform.cli.options import NoMarts
from hr_platform.cli.terminal import progress_bar, say
from hr_platform.errors import UsageError


def erase(
    ids: Annotated[list[str], typer.Argument(metavar="ASSOCIATE_ID...")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. It cannot be undone.")] = False,
    no_marts: NoMarts = False,
) -> None:
    """Remove former employees' details from every table and file. Without --yes, only show where.

    Example: hr-platform erase G3X7K2M9Q --yes
    """
    from hr_platform.loading import erasing
    from hr_platform.loading.installation import Installation

    if not all(each.strip() for each in ids):
        raise UsageError("An Associate ID is blank.")
    installation = Installation.load()
    if not yes:
        with progress_bar("Looking for them"):
            outcome = erasing.erase(installation, ids, "", write=False)
        say("\n".join(erasing.describe(installation, outcome, written=False)))
        say("Nothing was changed. Add --yes to erase.")
        raise typer.Exit(1 if outcome.uncleared else 0)
    from hr_platform.cli.runner import writing

    with writing(installation, marts=not no_marts) as runner:
        result = runner.run("erase_people", {"erase": {"associate_ids": ids, "yes": True}})
        say(result.output_for_node("erase"))
