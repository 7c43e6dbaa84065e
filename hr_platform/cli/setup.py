"""The commands for a first start: demo, init and sample."""

import json
import os
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from hr_platform import environment
from hr_platform.cli.outcomes import show, working
from hr_platform.cli.server import DEFAULT_PORT, is_listening, serve
from hr_platform.cli.terminal import progress_bar, say
from hr_platform.errors import UsageError
from hr_platform.progress import tracked

FOLDER = Path("hr_demo")
PEOPLE = 400
MONTHS = 18
ATTRIBUTES = """
# Restricted attributes are off until they are listed.
[attributes.annual_pay]
[attributes.gender]
[attributes.ethnicity]
[attributes.birth_year]

# A column of the company's own.
[attributes.work_pattern]
header = "Work Pattern"
restricted = false
"""


def demo(
    no_ui: Annotated[bool, typer.Option("--no-ui", help="Stop after the report.")] = False,
) -> None:
    """Try it all on an invented company, and open the console.

    It works in ./hr_demo, and ignores your settings.

    Example: hr-platform demo --no-ui
    """
    from hr_platform.operations import loading
    from hr_platform.operations.files import Delivery
    from hr_platform.sample.exports import write_exports

    _move_into_demo()
    say(f"Inventing a company in {Path.cwd()}. Nobody in it is real.")
    with working("Loading") as installation:
        lake = installation.lake
        known = {receipt.name for receipt in lake.exports.ledger.read().values()}
        exports = write_exports(Path("exports"), people=PEOPLE, snapshots=MONTHS, seed=1)
        outcome = loading.load(
            installation, Delivery([each for each in exports if each.name not in known])
        )
    show(outcome)
    page = lake.store.url(lake.report)
    say(f"The report: {page}")
    say(f"Other commands work on this company from inside {FOLDER}.")
    if not no_ui:
        serve(next(port for port in count(DEFAULT_PORT) if not is_listening(port)))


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
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Where to write.")],
    people: Annotated[int, typer.Option(min=1, metavar="N", help="Rows in the first file.")] = 400,
    snapshots: Annotated[
        int, typer.Option(min=1, metavar="N", help="Files, one for each month end.")
    ] = 12,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Another seed invents another company.")
    ] = 1,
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
    say("Load them from a folder in which you load no real exports.")


def _move_into_demo() -> None:
    """Leave the user's .env, hr.toml and variables behind, so that no real system is touched.

    The demo's own hr.toml is written once, so that changes to it last.
    """
    from hr_platform.config import DEFAULT_PATH
    from hr_platform.sample.company import INVOLUNTARY_REASONS, VOLUNTARY_REASONS

    environment.remove_settings()
    FOLDER.mkdir(exist_ok=True)
    os.chdir(FOLDER)
    if DEFAULT_PATH.exists():
        return
    DEFAULT_PATH.write_text(
        "# The reason codes of the invented company.\n[metrics]\n"
        f"voluntary_reasons = {json.dumps(VOLUNTARY_REASONS)}\n"
        f"involuntary_reasons = {json.dumps(INVOLUNTARY_REASONS)}\n{ATTRIBUTES}",
        encoding="utf-8",
    )
