"""How a warehouse fails. No message holds a cell's value or a secret."""

from hr_platform.errors import PlatformError


class WarehouseError(PlatformError):
    """The warehouse could not be reached, read or written."""


class TransientError(WarehouseError):
    """A write conflict or a lost connection: the same work may succeed on a fresh connection."""


class DriverError(WarehouseError):
    """The client library or its driver is not installed."""
