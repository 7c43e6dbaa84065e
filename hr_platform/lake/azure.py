"""The lake on OneLake or ADLS Gen2, with its retries and the advice for each failure."""

import io
import random
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import quote

import tenacity
from azure.core import MatchConditions
from azure.core.exceptions import AzureError
from azure.storage.filedatalake import DataLakeFileClient, FileSystemClient

from hr_platform.entra import silence_azure_logs
from hr_platform.lake.azure_settings import AzureLakeSettings
from hr_platform.lake.store import (
    UNFINISHED,
    ChangedError,
    Entry,
    LakeError,
    MissingError,
    TakenError,
    folder_of,
)

CHUNK_BYTES = 8 * 2**20

T = TypeVar("T")

# About 20 seconds in all: a sensor's tick is cut off after 60.
PAUSES = (0.05, 0.25, 1.0, 4.0, 12.0)
LONGEST_PAUSE = 15.0
MISSING = ("PathNotFound", "BlobNotFound", "SourcePathNotFound")


class AzureStore:
    """A `Store`. It keeps no state between calls, so threads can share one."""

    def __init__(self, settings: AzureLakeSettings) -> None:
        silence_azure_logs()
        self._address = settings.address
        self._client = FileSystemClient(
            self._address.endpoint,
            self._address.file_system,
            settings.storage_credential(),
            # A rename repeated blindly reports its own success as a failure.
            retry_total=0,
            **settings.transport_options(),
        )
        self.soft_delete_note = (
            "OneLake keeps deleted files recoverable for 7 days."
            if self._address.is_onelake
            else "If the storage account has soft delete on, deleted files stay recoverable "
            "for its retention period."
        )

    def files(self, folder: str) -> list[Entry]:
        return [entry for entry in self._list(folder) if not entry.name.startswith(".")]

    def walk(self, folder: str) -> list[Entry]:
        return self._list(folder, recursive=True)

    def stat(self, path: str) -> Entry | None:
        found = _ask("look at", path, self._file(path).get_file_properties)
        if found is None or (found.metadata or {}).get("hdi_isfolder") == "true":
            return None
        return _entry(path, found.size, found.etag, found.last_modified)

    def read(self, path: str, version: str | None = None) -> bytes:
        def download() -> bytes:
            return self._file(path).download_file(**_only(version)).readall()

        content = _ask("read", path, download)
        if content is None:
            raise MissingError(f"{path} is not in the lake.")
        return content

    def write(
        self, path: str, content: bytes | Path, *, replace: bool = False, version: str | None = None
    ) -> None:
        # Looking first saves an upload, and covers a service that ignores a rename's conditions.
        occupant = self._occupant(path, replace or version is not None)
        if version is not None and (occupant is None or occupant.version != version):
            raise _changed(path)
        # An upload shows as an empty file from its first request, so it starts under a dot name.
        unfinished = _join(folder_of(path), UNFINISHED + uuid.uuid4().hex)
        with _opened(content) as stream:
            try:
                _explained(f"write {path}", partial(self._upload, unfinished, stream))
                conditions = _only(version) or _unless_taken(replace)
                self._rename(unfinished, path, conditions, lambda: self.stat(unfinished) is None)
            except LakeError:
                # One try: the lake may be down, and `remove_unfinished` takes what is left.
                with suppress(AzureError):
                    self._file(unfinished).delete_file()
                raise

    def move(
        self, source: str, target: str, *, version: str | None = None, replace: bool = False
    ) -> None:
        entry = self.stat(source)
        if entry is None:
            raise MissingError(f"{source} is not in the lake.")
        if version not in (None, entry.version):
            raise _changed(source)
        occupant = self._occupant(target, replace)

        def has_arrived() -> bool:
            # A rename may change the ETag, so the file is known by its size and by having left.
            has_left, found = self.stat(source) != entry, self.stat(target)
            return has_left and found is not None and found != occupant and found.size == entry.size

        conditions = _only(version, "source_") | _unless_taken(replace)
        self._rename(source, target, conditions, has_arrived)

    def delete(self, path: str, version: str | None = None) -> None:
        _ask("delete", path, lambda: self._file(path).delete_file(**_only(version)))

    def remove_unfinished(self, folder: str, before: datetime) -> None:
        for entry in self._list(folder):
            if entry.name.startswith(UNFINISHED) and entry.modified < before:
                self.delete(entry.path)

    def url(self, path: str) -> str:
        return self._address.url(path)

    def _file(self, path: str) -> DataLakeFileClient:
        return self._client.get_file_client(self._address.locate(path))

    def _list(self, folder: str, *, recursive: bool = False) -> list[Entry]:
        location = self._address.locate(folder)
        # Each name is given from the top of the file system.
        depth = len(location.split("/")) if location else 0

        def every_page() -> list[Any]:
            return list(self._client.get_paths(location or None, recursive=recursive))

        entries = (
            _entry(
                _join(folder, found.name.split("/", depth)[-1]),
                found.content_length,
                found.etag,
                found.last_modified,
            )
            for found in _ask("list", folder, every_page) or []
            if not found.is_directory
        )
        return sorted(entries, key=lambda entry: entry.path)

    def _occupant(self, path: str, replace: bool) -> Entry | None:
        occupant = self.stat(path)
        if occupant and not replace:
            raise TakenError(f"{path} is already in the lake.")
        return occupant

    def _upload(self, path: str, stream: BinaryIO) -> None:
        # Not `upload_data`, which sends nothing at all for an empty file.
        file, size = self._file(path), 0
        with_retries(file.create_file)
        while chunk := stream.read(CHUNK_BYTES):
            with_retries(partial(file.append_data, chunk, size, len(chunk)))
            size += len(chunk)
        with_retries(partial(file.flush_data, size))

    def _rename(
        self, source: str, target: str, conditions: dict[str, Any], has_arrived: Callable[[], bool]
    ) -> None:
        """Rename a file.

        After a request that got no answer, `has_arrived` says whether it worked.
        """
        # The client decodes a rename's source once too often.
        file = self._client.get_file_client(quote(self._address.locate(source)))
        new_name = f"{self._address.file_system}/{self._address.locate(target)}"
        in_doubt = False

        def attempt() -> AzureError | None:
            nonlocal in_doubt
            if in_doubt and has_arrived():
                return None
            try:
                file.rename_file(new_name, **conditions)
            except AzureError as error:
                if not _is_transient(error):
                    return error
                in_doubt = True
                raise
            return None

        def settle() -> LakeError | None:
            refusal = with_retries(attempt)
            if refusal and _code(refusal) == "RenameDestinationParentPathNotFound":
                self._make_folder(folder_of(target))
                refusal = with_retries(attempt)
            # The request that got no answer may have landed only just before its repeat.
            if refusal is None or (in_doubt and has_arrived()):
                return None
            if "etag" in conditions and _code(refusal) in ("ConditionNotMet", "PathNotFound"):
                return _changed(target)
            if _code(refusal) in MISSING:
                return MissingError(f"{source} is not in the lake.")
            if _code(refusal) == "SourceConditionNotMet":
                return _changed(source)
            if _code(refusal) in ("PathAlreadyExists", "ConditionNotMet"):
                return TakenError(f"{target} is already in the lake.")
            raise refusal

        if error := _explained(f"put {target} in place", settle):
            raise error

    def _make_folder(self, folder: str) -> None:
        directory = self._client.get_directory_client(self._address.locate(folder))
        try:
            with_retries(
                partial(directory.create_directory, match_condition=MatchConditions.IfMissing)
            )
        except AzureError as error:
            if _code(error) != "PathAlreadyExists":
                raise


def _ask(action: str, path: str, request: Callable[[], T]) -> T | None:
    """Send a request that is safe to repeat. Returns None if its path is missing."""

    def answer() -> T | ChangedError | None:
        try:
            return with_retries(request)
        except AzureError as error:
            if _code(error) in MISSING:
                return None
            if _status(error) == 412:
                return _changed(path)
            raise

    result = _explained(f"{action} {path}", answer)
    if isinstance(result, ChangedError):
        raise result
    return result


def _opened(content: bytes | Path) -> BinaryIO:
    try:
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
    except OSError as error:
        raise LakeError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _changed(path: str) -> ChangedError:
    return ChangedError(f"{path} has changed in the lake since it was seen. Try again.")


def _unless_taken(replace: bool) -> dict[str, Any]:
    return {} if replace else {"match_condition": MatchConditions.IfMissing}


def _only(version: str | None, prefix: str = "") -> dict[str, Any]:
    if version is None:
        return {}
    return {
        f"{prefix}etag": f'"{version}"',
        f"{prefix}match_condition": MatchConditions.IfNotModified,
    }


def _entry(path: str, size: Any, etag: Any, modified: Any) -> Entry:
    # Listings give the ETag bare and the time with no zone; headers give quotes and GMT.
    return Entry(path, int(size), etag.strip('"'), modified.replace(tzinfo=UTC))


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}".lstrip("/")


def _status(error: BaseException) -> int | None:
    return getattr(error, "status_code", None)


def _code(error: BaseException) -> str:
    response = getattr(error, "response", None)
    return "" if response is None else response.headers.get("x-ms-error-code", "")


def _is_transient(error: BaseException) -> bool:
    if not isinstance(error, AzureError) or _is_untrusted(error):
        return False
    # No status, or that of a success, means that the connection broke.
    return (_status(error) or 0) < 300 or _status(error) in (408, 429, 500, 502, 503, 504)


def with_retries(request: Callable[[], T]) -> T:
    """Send a request until it gets through. The client's own retries leave out status 429."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        stop=tenacity.stop_after_attempt(len(PAUSES) + 1),
        wait=_pause,
        reraise=True,
    )(request)


def _explained(action: str, request: Callable[[], T]) -> T:
    """Run `request`, and replace Azure's error with ours, since theirs can quote a SAS token."""
    try:
        return request()
    except AzureError as error:
        advice = _advice(error)
    raise LakeError(f"Could not {action} in the Azure lake: {advice}.")


def _pause(state: tenacity.RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = "" if response is None else response.headers.get("Retry-After", "")
    if asked.isdecimal():
        return min(float(asked), LONGEST_PAUSE)
    return PAUSES[min(state.attempt_number, len(PAUSES)) - 1] * random.uniform(1, 1.25)


def _is_untrusted(error: AzureError) -> bool:
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


def _advice(error: AzureError) -> str:
    answer = f"{_status(error)} {_code(error)}".strip()
    if _is_untrusted(error):
        return "the certificate is not trusted. Set HR_CA_BUNDLE to your company's CA file"
    if (_status(error) or 0) < 300:
        return (
            "there was no answer. Check HR_LAKE_URL and HR_PROXY, "
            "and that the firewall allows both the dfs and the blob host"
        )
    if _is_transient(error):
        return f"Azure stayed busy ({answer}). Try again later"
    if _status(error) == 401 or _code(error) == "AuthenticationFailed":
        return (
            f"the credentials were refused ({answer}). "
            "Check the tenant, or that the account key or SAS token is right and current"
        )
    if _status(error) == 403:
        return (
            f"access was denied ({answer}). Grant Contributor on the Fabric workspace or Storage "
            "Blob Data Contributor on the container, and check the account's firewall"
        )
    if _code(error) == "EndpointUnsupportedAccountFeatures":
        return f"the storage account needs a hierarchical namespace ({answer})"
    if _status(error) == 404:
        return f"no such container, workspace or lakehouse ({answer}). Check HR_LAKE_URL"
    return f"Azure answered {answer}. Check HR_LAKE_URL and the file's name"
