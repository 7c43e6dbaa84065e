"""`load --dry-run`: the real intake, on a lake that forgets what is written to it."""

from collections.abc import Callable

import typer

from hr_platform.cli.summary import show_file
from hr_platform.cli.terminal import complain, progress_bar, say
from hr_platform.lake.lake import Lake
from hr_platform.lake.rehearsal import RehearsalStore
from hr_platform.loading.installation import Installation
from hr_platform.loading.intake import judge_files
from hr_platform.loading.judge import Judge
from hr_platform.loading.status import file_statuses


def rehearse(real: Installation, upload: Callable[[Lake], object]) -> None:
    lake = Lake(RehearsalStore(real.lake.store), real.settings)
    installation = Installation(real.settings, real.config, lake)
    upload(lake)
    with progress_bar("Reading files"), installation.warehouse as warehouse:
        failures = judge_files(installation, Judge(installation, warehouse.capacity()))
    pending = [
        each for each in file_statuses(installation) if each.receipt.id in lake.ledger.open_ids
    ]
    for status in pending:
        show_file(lake, status, rehearsed=True)
    for failure in failures:
        complain(failure)
    say("Nothing was written." if pending else "No export is waiting.")
    if failures or any(status.state == "held" for status in pending):
        raise typer.Exit(1)
