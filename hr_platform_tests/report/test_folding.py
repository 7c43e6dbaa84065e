from collections import Counter

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from hr_platform.report.figures import fold_reasons

SCHEMA = {"reason_class": pl.String, "reason_name": pl.String, "exits": pl.Int64}


def fold(*rows):
    folded = fold_reasons(
        pl.DataFrame(list(rows), SCHEMA, orient="row").with_columns(leavers="exits")
    )
    return {(kind, name): exits for kind, name, exits in folded.rows()}


def test_groups_of_five_stand_alone_and_months_add_up():
    assert fold(("v", "job", 2), ("v", "job", 3), ("i", "conduct", 5)) == {
        ("v", "job"): 5,
        ("i", "conduct"): 5,
    }


def test_a_lone_small_reason_takes_the_next_smallest_with_it():
    assert fold(("v", "job", 20), ("v", "study", 6), ("v", "health", 1)) == {
        ("v", "job"): 20,
        ("v", None): 7,
    }


def test_a_small_class_hides_the_split():
    assert fold(("v", "job", 20), ("v", "study", 6), ("i", "conduct", 2)) == {
        (None, "job"): 20,
        (None, None): 8,
    }


def test_fewer_than_five_leavers_have_no_labels():
    assert fold(("i", "conduct", 4)) == {(None, None): 4}


def test_six_exits_of_one_person_are_no_group():
    one_person = pl.DataFrame([("i", "conduct", 6)], SCHEMA, orient="row").with_columns(leavers=1)
    assert fold_reasons(one_person).rows() == [(None, None, 6)]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("viu"), st.integers(1, 9)), max_size=8))
def test_nothing_shown_or_left_by_subtraction_is_a_small_group(groups):
    rows = [(kind, f"reason {index}", exits) for index, (kind, exits) in enumerate(groups)]
    total = sum(exits for _, exits in groups)
    true_reasons = {name: exits for _, name, exits in rows}
    true_classes, shown_classes = Counter(), Counter()
    for kind, _, exits in rows:
        true_classes[kind] += exits

    folded = fold(*rows)

    assert sum(folded.values()) == total
    for (kind, name), exits in folded.items():
        shown_classes[kind] += exits
        assert exits >= 5 or (exits, kind, name) == (total, None, None)
        assert name is None or exits == true_reasons[name]
    assert all(shown_classes[kind] == true_classes[kind] for kind in shown_classes if kind)
