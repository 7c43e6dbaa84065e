"""The changes that people ask for. Each runs in a process of its own, one at a time.

A task is a file under HR_HOME, so its outcome outlives a reload of the page, and a restart.
"""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from threading import Lock
from typing import Literal

from pydantic import BaseModel, Field

Action = Literal["load", "release", "withdraw", "delete", "preview", "erase"]
_KEPT = timedelta(days=7)
_STOPPED = "It was interrupted. See under Files how far it came, and then ask for it again."


class FileResult(BaseModel):
    id: str
    name: str
    state: str
    summary: str
    reason: str
    notes: list[str]


class Task(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    action: Action
    by: str
    # The ID of a file or a person, and what to call it.
    subject: str = ""
    title: str
    reason: str = ""
    day: date | None = None
    feed: str = ""
    without: list[str] = []

    is_finished: bool = False
    step: str = "Waiting for its turn"
    files: list[FileResult] = []
    lines: list[str] = []
    failures: list[str] = []
    # Each place that an erasure has not cleared, or would not.
    uncleared: list[str] = []

    @property
    def is_erasure(self) -> bool:
        return self.action in ("preview", "erase")

    def repeats(self, other: "Task") -> bool:
        """Whether both ask for the same. An upload never does, since its files may differ."""
        ours, theirs = (each.model_dump(exclude={"id", "at"}) for each in (self, other))
        return bool(self.subject) and ours == theirs


class TaskFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, task_id: str) -> Task:
        return Task.model_validate_json((self.path / f"{task_id}.json").read_bytes())

    def save(self, task: Task) -> None:
        unfinished = self.path / f"{task.id}.tmp"
        unfinished.write_text(task.model_dump_json(), encoding="utf-8")
        unfinished.replace(unfinished.with_suffix(".json"))

    def uploads(self, task: Task) -> Path:
        """Where a load's files wait, each in a numbered folder since names may repeat."""
        return self.path / task.id

    def uploaded_files(self, task: Task) -> list[Path]:
        return sorted(self.uploads(task).glob("*/*"))


class Tasks(TaskFolder):
    """The queue of one console."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        path.mkdir(parents=True, exist_ok=True)
        for each in path.iterdir():
            if each.is_dir():
                shutil.rmtree(each)
            elif datetime.fromtimestamp(each.stat().st_mtime) < datetime.now() - _KEPT:
                each.unlink()
        self._directory, self._variables = Path.cwd(), dict(os.environ)
        self._queue = ThreadPoolExecutor(1)
        self._started: dict[str, Future[None]] = {}
        self._latest: Task | None = None
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, task: Task, log: Callable[[], None]) -> Task:
        """Log a task and queue it. A double click gets the first click's task instead."""
        with self._lock:
            last = self._latest
            if last and task.repeats(last) and not self._started[last.id].done():
                return last
            log()
            self.save(task)
            self._started[task.id] = self._queue.submit(self._run, task)
            self._latest = task
            return task

    def find(self, task_id: str) -> Task | None:
        if not task_id.isalnum():
            return None
        is_alive = task_id in self._started and not self._started[task_id].done()
        with suppress(OSError, ValueError):
            task = self.read(task_id)
            if not (task.is_finished or is_alive):
                task.is_finished, task.failures = True, [_STOPPED]
            return task
        return None

    def newest(self, count: int) -> list[Task]:
        files = sorted(self.path.glob("*.json"), key=lambda each: -each.stat().st_mtime)
        return [task for each in files[:count] if (task := self.find(each.stem))]

    def close(self) -> None:
        """Stop them all. A load is safe to stop at any moment."""
        self._queue.shutdown(wait=False, cancel_futures=True)
        if self._process:
            self._process.terminate()
        self._queue.shutdown()

    def _run(self, task: Task) -> None:
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "hr_platform.console.worker", self.path, task.id],
                cwd=self._directory,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                # A library's traceback may quote a cell.
                stderr=subprocess.DEVNULL,
            )
            self._process.wait()
        finally:
            shutil.rmtree(self.uploads(task), ignore_errors=True)
