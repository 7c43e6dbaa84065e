import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from hr_platform_tests.roster import roster
from hr_platform_tests.site import Site

# Name, people, and how person 1's department is spelled and described.
FILES = [
    ("0131_06", 6, "007", "Old name"),
    ("0131_09", 7, "007", "Sales"),
    ("0228_06", 8, "7", ""),
    ("0331_06", 9, "0007", "Sales and service"),
]
WINNERS = {"0131": 7, "0228": 8, "0331": 9}


@st.composite
def arrivals(draw):
    """Every file at least once, in any order, in up to three batches."""
    order = draw(st.permutations(FILES + draw(st.lists(st.sampled_from(FILES), max_size=2))))
    cuts = sorted(draw(st.sets(st.integers(1, len(order) - 1), min_size=1, max_size=2)))
    return [order[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


@settings(
    max_examples=3,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@example(batches=[[each] for each in reversed(FILES)])
@given(batches=arrivals())
def test_any_order_with_repeats_gives_the_same_facts_and_so_does_a_rebuild(tmp_path, batches):
    site = Site(Path(tempfile.mkdtemp(dir=tmp_path)), in_memory=True)
    for batch in batches:
        site.load(*(site.export(name, _rows(*rest)) for name, *rest in batch))

    facts = site.facts()
    assert [(f"{row[0]:%m%d}", row[9], row[1], row[7]) for row in facts] == [
        (day, f"AAA{n:06}", *(("007", "Sales and service") if n == 1 else _usual(n)))
        for day, people in WINNERS.items()
        for n in range(1, people + 1)
    ]
    site.warehouse.unlink()
    site.change("backfill")
    assert site.facts() == facts


def _rows(people, code, description):
    cells = {"Home Department Code": code, "Home Department Description": description}
    return roster(people, {1: cells})


def _usual(number):
    return f"D{number % 3}", f"Unit {number % 3}"
