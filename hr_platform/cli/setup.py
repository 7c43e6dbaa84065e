"""init and sample."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from hr_platform.cli.terminal import progress_bar, say
from hr_platform.errors import UsageError
from hr_platform.progress import tracked


def init() -> None:
    """Write a commented hr.toml with every setting at its default.

    Example: hr-platform init
    """
    from hr_platform.config import DEFAULT_PATH
    from hr_platform.settings import Settings

    path = Settings.load().config or DEFAULT_PATH
    if path.exists():
        raise UsageError(f"{path} exists, and is left as it is. Edit it, or move it away first.")
    path.write_bytes(files("hr_platform.cli").joinpath("template.toml").read_bytes())
    say(f"Wrote {path}. Connections and secrets go in .env.")


def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)],
    people: Annotated[int, typer.Option(min=1, help="Rows in the first file.")] = 400,
    snapshots: Annotated[int, typer.Option(min=1, help="Files, one for each month end.")] = 12,
    seed: Annotated[int, typer.Option(help="Another seed invents another company.")] = 1,
) -> None:
    """Write ADP exports of an invented company.

    Example: hr-platform sample exports --people 1000 --snapshots 6
    """
    from hr_platform.sample.exports import write_exports

    written = write_exports(folder, people=people, snapshots=snapshots, seed=seed)
    with progress_bar("Inventing a company"):
        for _ in zip(tracked(range(snapshots), "Writing exports"), written, strict=True):
            pass
    say(f"Wrote {snapshots} exports to {folder}. Everyone in them is invented.")
