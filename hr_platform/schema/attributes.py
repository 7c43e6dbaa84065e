"""What is kept of a position beside FactEmployee's 31 columns: built in, or the user's own."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from hr_platform.config import AttributeRule, Config
from hr_platform.errors import UsageError

# The table has this name in HR_SCHEMA and, for the restricted attributes, in its own schema.
ATTRIBUTE_TABLE = "PositionAttribute"
AttributeKind = Literal["text", "decimal", "integer", "date", "boolean"]
_LONGEST_NAME = 40
# The other columns of the attribute tables, and of both tables fct_person_month.
_TAKEN_NAMES = """
    dateautoid positionid month_start person_id opening_headcount hires rehires appeared
    separations vanished closing_headcount voluntary_exits promotions person_days closing_fte
    department_code location_code payroll_company_code cost_center_code job_function_code
    job_title worker_category manager_person_id tenure_band closing_annual_pay age_band
    closing_paid_fte
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Attribute:
    # Its column, in the attribute table and in the marts.
    name: str
    kind: AttributeKind
    # The headers that can fill it, the best first.
    headers: tuple[str, ...] = ()
    restricted: bool = False
    # Whether hr.toml asks for it. Only then can it hold a file.
    is_listed: bool = False


BUILT_IN = {
    each.name: each
    for each in (
        Attribute(
            "business_unit",
            "text",
            ("Business Unit Description", "Business Unit", "Business Unit Code"),
        ),
        Attribute("fte", "decimal", ("FTE",)),
        Attribute("primary_position", "boolean", ("Primary Position",)),
        Attribute("voluntary", "boolean", ("Voluntary/Involuntary Termination Flag",)),
        Attribute(
            "job_change_reason",
            "text",
            ("Job Change Reason Description", "Job Change Reason", "Job Change Reason Code"),
        ),
        Attribute("annual_pay", "decimal", ("Annual Salary",), restricted=True),
        Attribute("currency", "text", ("Currency Code", "Currency"), restricted=True),
        Attribute(
            "gender",
            "text",
            ("Gender", "Gender (Self-ID)", "Gender / Sex (Self-ID)", "Sex"),
            restricted=True,
        ),
        Attribute(
            "ethnicity",
            "text",
            ("Ethnicity", "Race Description", "Race Code", "EEO Ethnic Code"),
            restricted=True,
        ),
        Attribute("birth_year", "integer", ("Birth Date", "Date of Birth"), restricted=True),
    )
}


def attributes_of(config: Config) -> tuple[Attribute, ...]:
    """The attributes that are on: the open built-in ones, and all that hr.toml lists."""
    rules = dict(config.attributes)
    if "annual_pay" in rules:
        rules.setdefault("currency", AttributeRule())
    built_in = [
        _built_in(each, rules[name]) if name in rules else each
        for name, each in BUILT_IN.items()
        if name in rules or not each.restricted
    ]
    own = [_own(name, rule) for name, rule in sorted(rules.items()) if name not in BUILT_IN]
    return (*built_in, *own)


@lru_cache(maxsize=64)
def as_declared(own: tuple[Attribute, ...], on: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
    """A file's `own` attributes, with the type and the restriction of those that are `on` today."""
    todays = {each.name: each for each in on}
    pairs = ((each, todays.get(each.name, each)) for each in own)
    return tuple(replace(old, kind=new.kind, restricted=new.restricted) for old, new in pairs)


def marts_schema(star_schema: str) -> str:
    return f"{star_schema}_marts"


def restricted_schema(star_schema: str) -> str:
    return f"{star_schema}_restricted"


def wrong_attribute(name: str, problem: str) -> UsageError:
    return UsageError(f"hr.toml, [attributes.{name}]: {problem}.")


def _built_in(attribute: Attribute, rule: AttributeRule) -> Attribute:
    own_type = "number" if attribute.kind in ("decimal", "integer") else attribute.kind
    if rule.type not in (None, own_type):
        raise wrong_attribute(attribute.name, "it is built in, and so is its type. Remove `type`")
    if rule.restricted not in (None, attribute.restricted):
        raise wrong_attribute(
            attribute.name,
            f"it is built in, and {'always' if attribute.restricted else 'never'} restricted. "
            "Remove `restricted`",
        )
    own = [header] if (header := (rule.header or "").strip()) else []
    return replace(attribute, headers=(*own, *attribute.headers), is_listed=True)


def _own(name: str, rule: AttributeRule) -> Attribute:
    if not (header := (rule.header or "").strip()):
        if near := get_close_matches(name.lower(), BUILT_IN, 1):
            raise wrong_attribute(
                name, f"none of that name is built in. Write {near[0]}, or give yours a `header`"
            )
        raise wrong_attribute(
            name,
            'it needs the header of its column, as in header = "Cost Pool". Only these are built '
            f"in: {', '.join(BUILT_IN)}",
        )
    if not re.fullmatch(f"[a-z0-9_]{{1,{_LONGEST_NAME}}}", name):
        raise wrong_attribute(
            name,
            f"the name becomes a column's. Use up to {_LONGEST_NAME} lower-case letters, digits "
            "and _",
        )
    if name in _TAKEN_NAMES:
        raise wrong_attribute(name, "the marts have a column of that name. Choose another")
    kind: AttributeKind = "decimal" if rule.type == "number" else rule.type or "text"
    return Attribute(name, kind, (header,), rule.restricted is not False, is_listed=True)
