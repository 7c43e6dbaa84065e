"""How a file is read. A receipt keeps these, so that a rebuild reads the file the same way."""

from pydantic import BaseModel, ConfigDict

from hr_platform.config import DateOrder
from hr_platform.star.capacity import Capacity


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    # ADP's header to the user's own.
    aliases: dict[str, str] = {}
    date_order: DateOrder | None = None
    timestamp_column: str | None = None
    capacity: Capacity = Capacity()
