"""What a warehouse's tables can hold, so that intake finds a misfit before a load does."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from hr_platform.star.tables import TEXT_LENGTH

MAX_CHARACTER_BYTES = 4


class Width(BaseModel):
    model_config = ConfigDict(frozen=True)

    size: int = TEXT_LENGTH
    # Bytes are UTF-8 bytes, as Fabric counts them.
    unit: Literal["characters", "bytes"] = "characters"

    @property
    def is_narrow(self) -> bool:
        """Whether some text that our own columns hold would not fit."""
        return self.size < TEXT_LENGTH * (MAX_CHARACTER_BYTES if self.unit == "bytes" else 1)


class Capacity(BaseModel):
    """Keyed by the snapshot's column names. It lists only what our own tables would not impose."""

    model_config = ConfigDict(frozen=True)

    widths: dict[str, Width] = {}
    # Code columns that are stored as integers, each with the largest number that fits.
    integer_codes: dict[str, int] = {}
