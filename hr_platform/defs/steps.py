"""How a step fails: with a message that is safe to store, to print and to mail."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from hr_platform.errors import PlatformError, SomeFilesError, UsageError
from hr_platform.loading.failures import explain

KINDS = {kind.__name__: kind for kind in (UsageError, SomeFilesError)}


@contextmanager
def step() -> Iterator[None]:
    try:
        yield
    except dg.Failure:
        raise
    except Exception as error:
        raise dg.Failure(explain(error), metadata={"kind": type(error).__name__}) from None


def failure_of(instance: dg.DagsterInstance, run_id: str) -> PlatformError | None:
    """Why the run's first failed step failed."""
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        data = entry.get_dagster_event().step_failure_data
        if ours := data.user_failure_data:
            kind = ours.metadata.get("kind")
            return KINDS.get(str(kind and kind.value), PlatformError)(ours.description)
        cause = data.error.cls_name if data.error else "an error"
        return PlatformError(
            f"Step {entry.step_key} stopped with {cause}. Its run in `hr-platform ui` says more."
        )
    return None
