"""demo."""

import json
import os
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from hr_platform.cli.files import copy_to_lake
from hr_platform.cli.server import DEFAULT_PORT, is_listening, serve
from hr_platform.cli.terminal import say

FOLDER = Path("hr_demo")
PEOPLE = 400
MONTHS = 18


def demo(
    no_ui: Annotated[bool, typer.Option("--no-ui", help="Stop after the report.")] = False,
) -> None:
    """Invent a company, load it, build the marts and the report, and open the UI.

    It works in ./hr_demo, and ignores your settings.

    Example: hr-platform demo --no-ui
    """
    from hr_platform.cli.runner import writing
    from hr_platform.defs.marts import REPORT_NAME
    from hr_platform.loading.installation import Installation
    from hr_platform.sample.exports import write_exports

    _move_into_demo()
    say(f"Inventing a company of {PEOPLE} people in {Path.cwd()}. Nobody in it is real.")
    installation = Installation.load()
    lake = installation.lake
    with writing(installation, marts=True) as runner:
        known = {receipt.name for receipt in lake.ledger.receipts.values()}
        exports = write_exports(Path("exports"), people=PEOPLE, snapshots=MONTHS, seed=1)
        copy_to_lake(installation, [each for each in exports if each.name not in known])
        runner.process_waiting()
    page = lake.store.url(f"{lake.reports}/{REPORT_NAME}")
    say(f"The report: {page}")
    say(f"Other commands work on this company from inside {FOLDER}.")
    if not no_ui:
        serve(next(port for port in count(DEFAULT_PORT) if not is_listening(port)), [page])


def _move_into_demo() -> None:
    """Away from the user's .env, hr.toml and variables, so that no real system is touched."""
    from hr_platform.sample.company import INVOLUNTARY_REASONS, VOLUNTARY_REASONS
    from hr_platform.settings import PREFIXES

    for name in [each for each in os.environ if each.upper().startswith(PREFIXES)]:
        del os.environ[name]
    FOLDER.mkdir(exist_ok=True)
    os.chdir(FOLDER)
    Path("hr.toml").write_text(
        "# The reason codes of the invented company.\n[metrics]\n"
        f"voluntary_reasons = {json.dumps(VOLUNTARY_REASONS)}\n"
        f"involuntary_reasons = {json.dumps(INVOLUNTARY_REASONS)}\n",
        encoding="utf-8",
    )
