"""`load --dry-run`: the real intake, on a lake that forgets what is written to it."""

from collections.abc import Callable

import typer

from hr_platform.cli.summary import show_file
from hr_platform.cli.terminal import complain, progress_bar, say
from hr_platform.lake.lake import Lake
from hr_platform.lake.rehearsal import RehearsalStore
from hr_platform.loading.feeds import judge_batch, options_of
from hr_platform.loading.installation import Installation
from hr_platform.loading.intake import judge_files
from hr_platform.loading.judge import Judge
from hr_platform.loading.status import feed_arrivals, file_statuses, status_of


def rehearse(real: Installation, upload: Callable[[Installation], object]) -> None:
    lake = Lake(RehearsalStore(real.lake.store), real.settings)
    installation = Installation(real.settings, real.config, lake)
    upload(installation)
    with progress_bar("Reading files"), installation.warehouse as warehouse:
        before = {(each.receipt.id, each.state, each.reason) for each in file_statuses(real)}
        failures = judge_files(installation, Judge(installation, warehouse.capacity()))
        opened = lake.ledger.open_ids
        statuses = file_statuses(installation)
        pending = [
            each
            for each in statuses
            if each.receipt.id in opened and (each.receipt.id, "held", each.reason) not in before
        ]
        for name in real.config.feeds:
            feed_lake = installation.feed_lake(name)
            if waiting := feed_arrivals(feed_lake, name):
                options = options_of(installation, name)
                judged = judge_batch(installation, feed_lake, waiting, options, None)
                pending += [status_of(each, {}, is_open=True) for each in judged]
    for status in pending:
        show_file(lake, status, rehearsed=True)
    for failure in failures:
        complain(failure)
    say("Nothing was written." if pending else "No file is waiting.")
    held = {each.receipt.id for each in [*statuses, *pending] if each.state == "held"}
    if failures or any({each.receipt.id, each.receipt.repeat_of} & held for each in pending):
        raise typer.Exit(1)
