"""The list of commands, and the one place where an error becomes a message and an exit status.

A command imports what it needs when it runs, so that `--help` and `status` start quickly.
"""

import atexit
import gc
import sys
from typing import Annotated

import typer

from hr_platform import __version__
from hr_platform.cli import corrections, demo, doctor, erasure, files, report, server, setup, status
from hr_platform.cli.terminal import complain
from hr_platform.errors import UsageError
from hr_platform.loading.failures import explain

app = typer.Typer(
    help="Load ADP employee exports into a star schema, and report headcount and turnover.",
    epilog="Example: hr-platform demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"hr-platform {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for command in (
    demo.demo,
    setup.init,
    files.upload,
    files.load,
    server.ui,
    status.status,
    corrections.release,
    corrections.withdraw,
    files.backfill,
    report.report,
    erasure.erase,
    doctor.doctor,
    setup.sample,
):
    app.command()(command)


def main() -> None:
    # Importing Dagster makes a million objects that live to the end. Sweeping them costs seconds.
    gc.set_threshold(200_000, 50, 50)
    atexit.register(gc.freeze)
    try:
        app(prog_name="hr-platform")
    except Exception as error:
        complain(explain(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
