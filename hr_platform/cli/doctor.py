"""doctor."""

import typer

from hr_platform.cli.terminal import say

STYLES = {"ok": "green", "warning": "yellow", "failed": "red"}


def doctor() -> None:
    """Try each configured connection and permission, and name the fix.

    Example: hr-platform doctor
    """
    from hr_platform.loading.examination import examine_installation
    from hr_platform.loading.installation import Installation

    has_failed = False
    for finding in examine_installation(Installation.load()):
        line = f"{finding.outcome:<8}{finding.subject}: {finding.detail} {finding.fix}"
        say(line.strip(), STYLES[finding.outcome])
        has_failed |= finding.outcome == "failed"
    if has_failed:
        raise typer.Exit(1)
