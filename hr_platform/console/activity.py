"""The log of who saw people and who decided what. It holds IDs, and never a name.

It is in the lake, where every machine and the backups find it. A lake cannot append, so each
entry is a file.
"""

import secrets
from datetime import UTC, date, datetime

from pydantic import BaseModel

from hr_platform.lake.lake import Lake


class Activity(BaseModel):
    at: datetime
    who: str
    role: str
    action: str
    about: dict[str, object]


def record(lake: Lake, who: str, role: str, action: str, about: dict[str, object]) -> None:
    entry = Activity(at=datetime.now(UTC), who=who, role=role, action=action, about=about)
    name = f"{entry.at:%H%M%S%f}-{secrets.token_hex(4)}.json"
    lake.store.write(f"{_folder(lake, entry.at.date())}/{name}", entry.model_dump_json().encode())


def paths_on(lake: Lake, day: date) -> list[str]:
    """The entries of a day in UTC, newest first."""
    return [each.path for each in reversed(lake.store.files(_folder(lake, day)))]


def read_entry(lake: Lake, path: str) -> Activity:
    return Activity.model_validate_json(lake.store.read(path))


def _folder(lake: Lake, day: date) -> str:
    return lake.record_path(f"activity/{day}")
