"""Errors that users see. Each message names the cause and the next step, and no person."""


class PlatformError(Exception):
    """A step failed. The command line prints the message alone and exits with 1."""


class UsageError(PlatformError):
    """An argument or a setting is wrong. The command line exits with 2."""


class SomeFilesError(PlatformError):
    """Some files could not be handled. The others were, and must not be delayed."""
