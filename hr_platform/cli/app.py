"""The list of commands, and the one place where an error becomes a message and an exit status.

A command imports what it needs when it runs, so that `--help` and `status` start quickly.
"""

import sys
from typing import Annotated

import typer

from hr_platform import __version__
from hr_platform.cli import answers, changes, power_bi, questions, server, setup
from hr_platform.cli.terminal import complain
from hr_platform.errors import UsageError, explain

app = typer.Typer(
    help="Load ADP employee exports, and report headcount and turnover.\n\n"
    "The lake keeps each file, the warehouse has their rows, and the marts are the figures. "
    "Unless .env says otherwise, all three are in hr_data, in the folder where you run a command.",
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
    setup.demo,
    setup.init,
    changes.upload,
    changes.fetch,
    changes.load,
    server.console,
    server.ui,
    questions.status,
    changes.release,
    changes.withdraw,
    changes.backfill,
    questions.verify,
    changes.recover,
    answers.report,
    answers.list_,
    power_bi.powerbi,
    changes.erase,
    questions.doctor,
    setup.sample,
):
    # Left to itself, Typer cuts a summary short to fit one line.
    summary = str(command.__doc__).partition("\n")[0]
    app.command(command.__name__.rstrip("_"), short_help=summary)(command)


def main() -> None:
    try:
        app(prog_name="hr-platform")
    except Exception as error:
        complain(explain(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
