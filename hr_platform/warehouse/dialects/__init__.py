"""One module for each kind of warehouse, and the list of them."""

from pkgutil import resolve_name

from hr_platform.errors import UsageError
from hr_platform.warehouse.dialect import Dialect

# A warehouse that needs more packages has an extra of the same name.
DIALECTS = {
    "duckdb": "hr_platform.warehouse.dialects.duckdb:DuckDB",
    "fabric": "hr_platform.warehouse.dialects.fabric:Fabric",
    "snowflake": "hr_platform.warehouse.dialects.snowflake:Snowflake",
    "exasol": "hr_platform.warehouse.dialects.exasol:Exasol",
}


def find_dialect(name: str) -> type[Dialect]:
    """The dialect that HR_WAREHOUSE names. Only that one's client library is imported."""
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
