"""Runs `dbt build` under the lease, and gives each model's and test's result as it comes."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any

from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold
from hr_platform.marts.lease import Lease, LeaseLostError
from hr_platform.marts.manifest import Manifest, Node
from hr_platform.marts.project import MartsProject

# dbt's own log file and artifacts are slow to write, and would keep any value that an error quotes.
_OPTIONS = (
    *("--log-format", "json", "--log-level", "info", "--no-use-colors"),
    *("--log-level-file", "none", "--no-write-json"),
)
_RESULT_EVENTS = ("LogModelResult", "LogTestResult")


@dataclass(frozen=True)
class NodeResult:
    node: Node
    # dbt's word: success, pass, warn, fail or error.
    status: str
    seconds: float
    failing_rows: int


def build(
    project: MartsProject, gold: Gold, lease: Lease, only: Sequence[Node] = ()
) -> Iterator[NodeResult]:
    """Build and test the whole project, or `only` some models and tests. Raises if any fails."""
    manifest, log_file = Manifest.read(project.manifest_path), project.target_path / "dbt.log"
    arguments = ["build", *_OPTIONS]
    if only:
        names = (".".join(each["fqn"]) for each in only)
        arguments += ["--indirect-selection", "empty", "--select", *names]
    if rebuild := gold.rebuild_request():
        arguments.append("--full-refresh")
    gold.mark_outdated()
    project.target_path.mkdir(exist_ok=True)
    with log_file.open("w", encoding="utf-8", buffering=1) as log, project.start(*arguments) as dbt:
        Thread(target=_stop_if_lost, args=[dbt, lease], daemon=True).start()
        try:
            for event in map(_parsed, dbt.stdout or ()):
                info, data = event["info"], event["data"]
                about = data.get("node_info", {})
                node = manifest.nodes.get(about.get("unique_id"))
                print(_log_line(event, bool(node and manifest.sees_restricted(node))), file=log)
                if node and info.get("name") in _RESULT_EVENTS:
                    seconds, rows = data.get("execution_time", 0), data.get("num_failures", 0)
                    yield NodeResult(node, about["node_status"], seconds, rows)
            dbt.wait()
        finally:
            dbt.kill()
    lease.confirm()
    if dbt.returncode:
        raise PlatformError(
            f"The marts could not be built; the loads stand. dbt's log in {log_file} says why. "
            "`hr-platform load` tries again."
        )
    if rebuild and not only:
        gold.finish_rebuild(rebuild)


def _stop_if_lost(dbt: subprocess.Popen[str], lease: Lease) -> None:
    try:
        while dbt.poll() is None:
            lease.check()
            with suppress(subprocess.TimeoutExpired):
                dbt.wait(0.5)
    except LeaseLostError:
        dbt.kill()


def _parsed(line: str) -> dict[str, Any]:
    """One of dbt's events. Python's own warnings and tracebacks come as plain text."""
    with suppress(ValueError):
        if line.startswith('{"data"'):
            return json.loads(line)
    return {"info": {"msg": line.rstrip()}, "data": {}}


def _log_line(event: dict[str, Any], is_restricted: bool) -> str:
    info, message = event["info"], event["info"]["msg"]
    if is_restricted and info["level"] != "info" and info["name"] not in _RESULT_EVENTS:
        message = (
            f"A message about {event['data']['node_info']['node_name']} is withheld, since it may "
            "quote a restricted value. To see it, run the SQL in the folder `run` beside this log."
        )
    return f"{info.get('ts', '')} {message}"
