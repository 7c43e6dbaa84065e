"""From HR_WAREHOUSE to a warehouse."""

from pkgutil import resolve_name

from hr_platform.errors import UsageError
from hr_platform.settings import Settings
from hr_platform.warehouse.dialect import Dialect, Staging
from hr_platform.warehouse.warehouse import Warehouse

# A warehouse that needs more packages has an extra of the same name.
DIALECTS = {
    "duckdb": "hr_platform.warehouse.duckdb:DuckDB",
    "fabric": "hr_platform.warehouse.fabric:Fabric",
    "snowflake": "hr_platform.warehouse.snowflake:Snowflake",
    "exasol": "hr_platform.warehouse.exasol:Exasol",
}


def open_warehouse(settings: Settings, staging: Staging) -> Warehouse:
    """Checks the settings, and connects to nothing."""
    return Warehouse(_dialect(settings.warehouse)(settings, staging))


def _dialect(name: str) -> type[Dialect]:
    entry = DIALECTS.get(name.lower())
    found = None
    try:
        if entry or ":" in name:
            found = resolve_name(entry or name)
    except ImportError as error:
        fix = f'Run: pip install ".[{name.lower()}]" in the checkout.' if entry else "Install it."
        raise UsageError(f"HR_WAREHOUSE={name} needs the module {error.name}. {fix}") from None
    except (AttributeError, ValueError):
        pass
    if isinstance(found, type) and issubclass(found, Dialect):
        return found
    raise UsageError(
        f"HR_WAREHOUSE: {name!r} is not one of {', '.join(DIALECTS)}, "
        "nor a dialect of your own as package.module:Class."
    )
