"""What is kept of a position beside FactEmployee's 31 columns: built in, or the user's own."""

from dataclasses import dataclass, replace
from typing import Literal

from hr_platform.config import Config

# The table has this name in HR_SCHEMA and, for the restricted attributes, in its own schema.
ATTRIBUTE_TABLE = "PositionAttribute"
AttributeKind = Literal["text", "decimal", "integer", "date", "boolean"]


@dataclass(frozen=True)
class Attribute:
    # Its column, in the attribute table and in the marts.
    name: str
    kind: AttributeKind
    restricted: bool = False
    # Whether hr.toml names it. Only then can it hold a file.
    is_listed: bool = False


BUILT_IN = {
    each.name: each
    for each in (
        Attribute("business_unit", "text"),
        Attribute("fte", "decimal"),
        Attribute("primary_position", "boolean"),
        Attribute("voluntary", "boolean"),
        Attribute("job_change_reason", "text"),
        Attribute("annual_pay", "decimal", restricted=True),
        Attribute("currency", "text", restricted=True),
        Attribute("gender", "text", restricted=True),
        Attribute("ethnicity", "text", restricted=True),
        Attribute("birth_year", "integer", restricted=True),
    )
}


def attributes_of(config: Config) -> tuple[Attribute, ...]:
    """The attributes that are on: the open built-in ones, and all that hr.toml lists."""
    listed = config.attributes
    on = {*listed, *(["currency"] if "annual_pay" in listed else [])}
    built_in = [
        replace(each, is_listed=name in listed)
        for name, each in BUILT_IN.items()
        if name in on or not each.restricted
    ]
    own = [
        Attribute(
            name,
            "decimal" if rule.type == "number" else rule.type or "text",
            restricted=rule.restricted is not False,
            is_listed=True,
        )
        for name, rule in sorted(listed.items())
        if name not in BUILT_IN
    ]
    return (*built_in, *own)


def restricted_schema(star_schema: str) -> str:
    return f"{star_schema}_restricted"
