"""Adds the user's own Dagster definitions to ours, or else the reason why they cannot be loaded."""

import sys
import traceback
from importlib import import_module
from pathlib import Path

import dagster as dg

from hr_platform.errors import PlatformError
from hr_platform.ingest.alerts import send_alert
from hr_platform.installation import Installation
from hr_platform.settings import Settings

STAND_IN = "own_definitions"
_ADVICE = "Mend it, and reload the definitions in the UI. Files still load."


def error_file(settings: Settings) -> Path:
    """Where the error is left for `ui` to print, since another process loads the definitions."""
    return settings.make_home() / "own-definitions-error"


def with_own_definitions(ours: dg.Definitions, installation: Installation) -> dg.Definitions:
    """An error in the user's module leaves ours as they are, so that files still load."""
    extend, file = installation.config.extend, error_file(installation.settings)
    if not extend.definitions:
        return ours
    try:
        merged = dg.Definitions.merge(ours, _load(extend.definitions, extend.folder))
        dg.Definitions.validate_loadable(merged)
    except (Exception, SystemExit) as error:
        kind = type(error).__name__
        summary = f"Your module {extend.definitions} was not loaded: {kind}{_place(error)}."
        whole = f"{summary}\n\n{error}\n\n{_ADVICE}"
        file.write_text(whole, encoding="utf-8")
        return dg.Definitions.merge(ours, _stand_in(summary, whole))
    file.unlink(missing_ok=True)
    return merged


def _load(name: str, folder: Path) -> dg.Definitions:
    """The module's `Definitions` or, without any, all that it defines."""
    # Last, so that a file beside hr.toml never takes the place of a library.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    module = import_module(name)
    declared = [each for each in vars(module).values() if isinstance(each, dg.Definitions)]
    found = declared[-1] if declared else dg.load_definitions_from_module(module)
    if not any((found.assets, found.asset_checks, found.jobs, found.schedules, found.sensors)):
        raise PlatformError(f"{module.__file__} defines no asset, check, job, schedule or sensor.")
    return found


def _stand_in(summary: str, whole: str) -> dg.Definitions:
    """An asset that shows the error in the graph, and a sensor that alerts about it once."""

    @dg.sensor(
        name=f"{STAND_IN}_sensor",
        minimum_interval_seconds=600,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=whole,
    )
    def alert(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        # The error's own text may quote a secret from the user's code, so it is not mailed.
        body = f"{summary} The asset {STAND_IN} says more. {_ADVICE}"
        if context.cursor != summary and send_alert(
            Settings.load(), "your definitions were not loaded", body, is_problem=True
        ):
            context.update_cursor(summary)
        return dg.SkipReason(summary)

    spec = dg.AssetSpec(STAND_IN, description=whole, group_name="not_loaded")
    return dg.Definitions(assets=[spec], sensors=[alert])


def _place(error: BaseException) -> str:
    """The file and the line, in the user's module, at which it failed."""
    if isinstance(error, SyntaxError):
        return f" in {error.filename}, line {error.lineno}"
    frames = traceback.extract_tb(error.__traceback__)
    places = [f" in {e.filename}, line {e.lineno}" for e in frames if e.name == "<module>"]
    return "".join(places[:1])
