"""Which of Azure Storage's failures are worth another try, and what to say about the rest."""

import random
from collections.abc import Callable
from typing import TypeVar

import tenacity
from azure.core.exceptions import AzureError

from hr_platform.lake.store import LakeError

# About 20 seconds in all: a sensor's tick is cut off after 60.
PAUSES = (0.05, 0.25, 1.0, 4.0, 12.0)
LONGEST_PAUSE = 15.0

MISSING = ("PathNotFound", "BlobNotFound", "SourcePathNotFound")

T = TypeVar("T")


def status(error: BaseException) -> int | None:
    return getattr(error, "status_code", None)


def code(error: BaseException) -> str:
    response = getattr(error, "response", None)
    return "" if response is None else response.headers.get("x-ms-error-code", "")


def is_transient(error: BaseException) -> bool:
    if not isinstance(error, AzureError) or _is_untrusted(error):
        return False
    # No status, or that of a success, means that the connection broke.
    return (status(error) or 0) < 300 or status(error) in (408, 429, 500, 502, 503, 504)


def persist(request: Callable[[], T]) -> T:
    """Repeat a request that is safe to repeat. The client's own retries leave out 429."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_transient),
        stop=tenacity.stop_after_attempt(len(PAUSES) + 1),
        wait=_pause,
        reraise=True,
    )(request)


def explained(action: str, request: Callable[[], T]) -> T:
    """Run `request`. Azure's errors quote addresses, SAS tokens included, so none is chained."""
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
    answer = f"{status(error)} {code(error)}".strip()
    if _is_untrusted(error):
        return "the certificate is not trusted. Set HR_CA_BUNDLE to your company's CA file"
    if (status(error) or 0) < 300:
        return (
            "there was no answer. Check HR_LAKE_URL and HR_PROXY, "
            "and that the firewall allows both the dfs and the blob host"
        )
    if is_transient(error):
        return f"Azure stayed busy ({answer}). Try again later"
    if status(error) == 401 or code(error) == "AuthenticationFailed":
        return (
            f"the credentials were refused ({answer}). "
            "Check the tenant, or that the account key or SAS token is right and current"
        )
    if status(error) == 403:
        return (
            f"access was denied ({answer}). Grant Contributor on the Fabric workspace or Storage "
            "Blob Data Contributor on the container, and check the account's firewall"
        )
    if code(error) == "EndpointUnsupportedAccountFeatures":
        return f"the storage account needs a hierarchical namespace ({answer})"
    if status(error) == 404:
        return f"no such container, workspace or lakehouse ({answer}). Check HR_LAKE_URL"
    return f"Azure answered {answer}. Check HR_LAKE_URL and the file's name"
