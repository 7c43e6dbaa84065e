"""Whether a feed's file has a header, and which of its headers are columns that the feed knows."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

import polars as pl

from hr_platform.config import Feed
from hr_platform.readers.faults import SSN
from hr_platform.readers.formats import Cells
from hr_platform.readers.grid import column_key
from hr_platform.schema.tables import header_key

_PERSONAL = re.compile(rf"\S+@\S+\.\S+|{SSN}")
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*|\S+@\S+")
_PLACEHOLDER = re.compile(r"|n/?a|null|none|unknown|tb[acd]|pending|\W+", re.IGNORECASE)
# Words that name columns, and never people, jobs or places: as a header's last word, or all of it.
_LAST_WORD = re.compile(
    r"(?:^|[\W_])(?i:id|name|code|date|e-?mail|description|number|type|status)$"
    r"|[a-z](?:I[dD]|Name|Code|Date|Email|Description|Number|Type|Status)$"
)
_WHOLE_HEADER = re.compile(
    "(?:first|last|given|family|full|sur)name|first|last|key|value|label|category|notes?|comments?"
    "|department|dept|division|unit|team|location|site|city|country|region|(?:job)?title|role"
    "|course|skill|phone|address|amount|hours|salary"
)
_SAMPLE_ROWS = 200
# An employee export has all but one of these, among other columns.
_OF_AN_EXPORT = ("Position ID", "Position Status", "Hire Date", "Termination Date")
_FEWEST_IN_AN_EXPORT = 6


def spelled_like(names: Sequence[str], known: Iterable[str]) -> list[str]:
    """The names, with those that are another spelling of a `known` one spelled as that one.

    Spacing and punctuation make no other column, unless both spellings are there. So the closest
    pairs go first, and each known name is given once.
    """
    free = {column_key(each): each for each in reversed(list(known))}
    taken = set(map(column_key, names))
    spelled, left = list(names), [each for key, each in reversed(free.items()) if key not in taken]
    unmatched = [index for index, name in enumerate(names) if name and column_key(name) not in free]
    for index in unmatched.copy():
        if same := _alike(names[index], left, lambda each: (header_key(each), _signs(each))):
            spelled[index] = same[0]
            left.remove(same[0])
            unmatched.remove(index)
    for index in unmatched:
        same = _alike(names[index], left, header_key)
        rivals = _alike(names[index], [names[each] for each in unmatched], header_key)
        # `Bonus %` may be `Bonus`, but is not `Bonus $`.
        if len(same) == len(rivals) == 1 and not (_signs(same[0]) and _signs(names[index])):
            spelled[index] = same[0]
    return spelled


def respelled(feed: Feed, header: Sequence[str]) -> Feed:
    """The declaration with its columns spelled as in `header`."""
    lists = {name: tuple(spelled_like(getattr(feed, name), header)) for name in ("keep", "key")}
    singles = {
        name: spelled_like([value], header)[0]
        for name in ("newest_by", "split_email")
        if (value := getattr(feed, name))
    }
    types = dict(zip(spelled_like(list(feed.types), header), feed.types.values(), strict=True))
    return feed.model_copy(update={**lists, **singles, "types": types})


def among(names: Sequence[str], known: Collection[str]) -> list[bool]:
    """Whether each name is one of the `known`, in any spelling."""
    keys = set(map(column_key, known))
    return [column_key(each) in keys for each in spelled_like(names, known)]


def may_be_a_row(cells: Cells, feed: Feed, known: Collection[str], *, needs_proof: bool) -> bool:
    """Whether the header may be somebody's row, whose cells must not become columns' names.

    `known` are the columns that the feed has had. One match proves little, since Manager is both
    a column and a job.
    """
    header = cells.header
    is_known = among(header, [*feed.named_columns, *known])
    unknown = [index for index, cell in enumerate(header) if cell and not is_known[index]]
    if any(_PERSONAL.search(header[index]) for index in unknown):
        return True
    if not (unknown and cells.is_header_a_guess) or sum(is_known) >= (2 if needs_proof else 1):
        return False
    below = [cells.rows[str(index)].head(_SAMPLE_ROWS) for index in range(len(header))]
    is_named = among(header, [*feed.required_columns, *feed.keep, *feed.types])
    is_worded = [_is_worded(cell) and cell not in below[i] for i, cell in enumerate(header)]
    if any(
        (is_named[index] and cell not in below[index]) or (is_known[index] and is_worded[index])
        for index, cell in enumerate(header)
    ):
        return False
    is_a_title = cells.has_titles and cells.rows.is_empty()
    if is_a_title or any(_FIGURE.fullmatch(header[index]) for index in unknown):
        return True
    return needs_proof and not (any(is_worded) or any(map(_heads_figures, header, below)))


def is_stray_export(header: Sequence[str], feed: Feed, known: Collection[str]) -> bool:
    """Whether it is an employee export's header, and no more than half of it fits the feed.

    `known` are the columns that the feed has had. Under `keep`, only those kept count.
    """
    # ADP may add the name of a section, in brackets.
    marks = among(_OF_AN_EXPORT, [each.partition("(")[0] for each in header])
    if marks.count(False) > 1 or len(header) < _FEWEST_IN_AN_EXPORT:
        return False
    fits = among(feed.keep, header) if feed.keep else among(header, [*feed.named_columns, *known])
    return 2 * sum(fits) <= len(fits)


def _alike(name: str, others: Sequence[str], key: Callable[[str], Hashable]) -> list[str]:
    wanted = key(name)
    return [each for each in others if key(each) == wanted]


def _signs(name: str) -> str:
    return re.sub(r"[^%#+$€£<>]", "", name)


def _is_worded(cell: str) -> bool:
    return bool(_LAST_WORD.search(cell) or _WHOLE_HEADER.fullmatch(header_key(cell)))


def _heads_figures(cell: str, below: pl.Series) -> bool:
    """Whether it is a word over numbers, dates, codes or addresses, and so unlike its column."""
    filled = below.filter(below != "")
    is_word = not (re.search("[0-9@]", cell) or _PLACEHOLDER.fullmatch(cell))
    return is_word and not filled.is_empty() and filled.str.contains("[0-9@]").all()
