"""Times whole processes, side by side, and prints what came of it."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median

import psutil

from hr_platform.environment import PREFIXES

REPOSITORY = Path(__file__).parents[1]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    output: str = ""

    @property
    def last_number(self) -> float:
        return float(self.output.split()[-1])


def clean_environment() -> dict[str, str]:
    """This process's variables, less the user's settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(PREFIXES)}
    return inherited | {"PYTHONPATH": str(REPOSITORY)}


def measure(folder: Path, *command: object, **variables: str) -> Measured:
    """Run a command in `folder`, away from the user's settings. Its memory includes dbt's."""
    environment = clean_environment() | variables
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=output)
        for tick in count():
            if process.poll() is not None:
                break
            with suppress(psutil.NoSuchProcess):
                # Finding the children takes long enough to slow what is measured.
                if tick % 20 == 0:
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(map(_resident_bytes, family)))
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        output.seek(0)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args, output.read())
        return Measured(seconds, peak / 1e6, output.read())


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def python(folder: Path, *arguments: object, **variables: str) -> Measured:
    return measure(folder, sys.executable, *arguments, **variables)


def platform(folder: Path, *arguments: object, **variables: str) -> Measured:
    return python(folder, "-m", "hr_platform", *arguments, **variables)


def fresh(folder: Path, like: Path | None = None) -> Path:
    """An empty folder, or a copy of `like`."""
    shutil.rmtree(folder, ignore_errors=True)
    if like:
        shutil.copytree(like, folder)
    # Or else the next side would pay for writing out what came before it.
    getattr(os, "sync", list)()
    return folder


def in_turn(
    title: str, sides: Mapping[str, Callable[[], Measured]], repeats: int
) -> dict[str, Measured]:
    """Each side's median time and highest peak, with the sides taking turns."""
    rounds = [{name: side() for name, side in sides.items()} for _ in range(repeats)]
    print(f"\n{title} (median of {repeats})")
    results = {}
    for name in sides:
        runs = [each[name] for each in rounds]
        seconds, peak = median(r.seconds for r in runs), max(r.megabytes for r in runs)
        results[name] = Measured(seconds, peak, runs[-1].output)
        print(f"  {name:<44}{seconds:>9.3f} s{peak:>8,.0f} MB", flush=True)
    return results


def target(what: str, value: float, most: float) -> None:
    verdict = "met" if value <= most else "MISSED"
    print(f"  > {what}: {value:,.2f} (at most {most:,g}: {verdict})", flush=True)
