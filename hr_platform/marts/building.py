"""Runs `dbt build` under the lease, and gives each model's and test's result as it comes."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any

from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold
from hr_platform.marts.lease import Lease, LeaseLostError
from hr_platform.marts.manifest import Manifest, Node
from hr_platform.marts.project import MartsProject

# dbt's own log file and artifacts are slow to write, and would keep any value that an error quotes.
LOG_OPTIONS = (
    *("--log-format", "json", "--log-level", "info", "--no-use-colors"),
    *("--log-level-file", "none"),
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
    arguments = []
    if only:
        names = (".".join(each["fqn"]) for each in only)
        arguments += ["--indirect-selection", "empty", "--select", *names]
    if rebuild := gold.rebuild_request():
        arguments.append("--full-refresh")
    gold.mark_outdated()
    project.target_path.mkdir(exist_ok=True)
    with (
        log_file.open("w", encoding="utf-8", buffering=1) as log,
        running_build(project, lease, *arguments) as dbt,
    ):
        for event in map(parse_event, dbt.stdout or ()):
            node = node_of(event, manifest)
            print(_log_line(event, bool(node and manifest.sees_restricted(node))), file=log)
            if result := result_of(event, manifest):
                yield result
    if dbt.returncode:
        raise PlatformError(
            f"The marts could not be built; the loads stand. dbt's log in {log_file} says why. "
            "`hr-platform load` tries again."
        )
    if rebuild and not only:
        gold.finish_rebuild(rebuild)


@contextmanager
def running_build(
    project: MartsProject, lease: Lease, *arguments: str
) -> Iterator[subprocess.Popen[str]]:
    """A block in which `dbt build` runs. It is killed if the block fails or the lease is lost."""
    with project.start("build", *LOG_OPTIONS, "--no-write-json", *arguments) as dbt:
        Thread(target=_stop_if_lost, args=[dbt, lease], daemon=True).start()
        try:
            yield dbt
            dbt.wait()
        finally:
            dbt.kill()
    lease.confirm()


def node_of(event: dict[str, Any], manifest: Manifest) -> Node | None:
    return manifest.nodes.get(event["data"].get("node_info", {}).get("unique_id"))


def result_of(event: dict[str, Any], manifest: Manifest) -> NodeResult | None:
    """The outcome of a model or a test, if the event tells of one."""
    data, node = event["data"], node_of(event, manifest)
    if not node or event["info"].get("name") not in _RESULT_EVENTS:
        return None
    seconds, rows = data.get("execution_time", 0), data.get("num_failures", 0)
    return NodeResult(node, data["node_info"]["node_status"], seconds, rows)


def _stop_if_lost(dbt: subprocess.Popen[str], lease: Lease) -> None:
    try:
        while dbt.poll() is None:
            lease.check()
            with suppress(subprocess.TimeoutExpired):
                dbt.wait(0.5)
    except LeaseLostError:
        dbt.kill()


def parse_event(line: str) -> dict[str, Any]:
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
