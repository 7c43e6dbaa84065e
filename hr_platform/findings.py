"""What `doctor` learns from trying one thing."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    subject: str
    # A warning, such as damage that the old script left, blocks no load.
    outcome: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""
