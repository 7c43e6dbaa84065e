"""Which of a file's columns fill the attributes, and which headers no attribute may take."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hr_platform.adp.headers import Header, HeaderMatcher, whole_name_indexes
from hr_platform.schema.attributes import BUILT_IN, Attribute, wrong_attribute
from hr_platform.schema.tables import Schema, header_key

# Headers as header_key spells them.
_A_NAME = re.compile(
    "(first|middle|last|sur|fore|given|family|maiden|nick|preferred|chosen|legal|full"
    "|manager|supervisor|reportsto)s?name"
)
_A_PRIVATE_DETAIL = re.compile(
    "email|phone|mobile$|addressline|(home|street)address|^address|^ssn|ssn$|socialsecurity|^taxid"
    "|nationalinsurance|socialinsurance|birthdate|dateofbirth|^dob$"
)
# A section of ADP's field list, which for these may name a part: (Employment Profile - Pay Rates).
_SECTION = re.compile(r"\([^()]*\b(?:profile|information|info)\b[^()]*\)\s*$", re.IGNORECASE)


def attribute_header(cells: Sequence[str]) -> Header:
    return Header(cells, _SECTION)


def found_in(header: Sequence[str], attributes: Iterable[Attribute]) -> tuple[Attribute, ...]:
    """The attributes that a file has, each with only the header that fills it."""
    columns = attribute_header(header)
    found = {
        each.name: replace(each, headers=(best,))
        for each in attributes
        if (best := next((one for one in each.headers if columns.find(one)), None))
    }
    # Without a column of its own, the currency comes from the signs beside the pay.
    if "annual_pay" in found:
        found.setdefault("currency", replace(BUILT_IN["currency"], headers=()))
    return tuple(found[name] for name in sorted(found))


def offered_in(header: Sequence[str], on: Iterable[Attribute]) -> tuple[str, ...]:
    """The built-in attributes that a file has, and that are off."""
    left_out = {"currency", *(each.name for each in on)}
    return tuple(e.name for e in found_in(header, BUILT_IN.values()) if e.name not in left_out)


def indexes_of(header: Sequence[str], attributes: Iterable[Attribute]) -> set[int]:
    """The columns that could fill one of the attributes."""
    columns = attribute_header(header)
    return {index for each in attributes for one in each.headers for index in columns.find(one)}


def check_attribute_headers(schema: Schema, aliases: dict[str, str]) -> None:
    """Refuse an attribute that would put names in the marts, or a private detail in the open."""
    matcher = HeaderMatcher(schema, aliases)
    personal = {each.name for each in schema.snapshot.columns if each.personal}
    restricted = [each for each in (*BUILT_IN.values(), *schema.attributes) if each.restricted]
    for attribute in (each for each in schema.attributes if each.is_listed):
        header = attribute.headers[:1]
        key, fills = header_key(header[0]), personal.intersection(matcher.mappings(header))
        if _A_NAME.search(key) or whole_name_indexes(header) or any("Name" in e for e in fills):
            raise wrong_attribute(
                attribute.name,
                f'"{header[0]}" holds people\'s names, which the marts never do. Use a column '
                "with an ID instead",
            )
        is_private = fills or _A_PRIVATE_DETAIL.search(key) or indexes_of(header, restricted)
        if is_private and not attribute.restricted:
            is_own = attribute.name not in BUILT_IN
            raise wrong_attribute(
                attribute.name,
                f'"{header[0]}" is a private detail, so it cannot be open. '
                + ("Remove `restricted = false`" if is_own else "Give it another `header`"),
            )
