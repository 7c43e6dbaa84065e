from collections import Counter

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from hr_platform.report.protection import fold_reasons, fold_table, pool_cohorts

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
    assert fold(("v", "job", 20), ("v", "study", 6), ("v", "health", 1), ("i", "pay", 5)) == {
        ("v", "job"): 20,
        ("v", None): 7,
        ("i", "pay"): 5,
    }


def test_no_reason_or_class_covers_every_leaver():
    assert fold(("i", "conduct", 9)) == {(None, None): 9}
    assert fold(("i", "conduct", 9), ("i", "pay", 6)) == {(None, "conduct"): 9, (None, None): 6}


def test_a_table_folds_its_small_bands_and_is_empty_where_the_whole_is_small():
    bands = pl.DataFrame({"band": ["a", "b", "c", "b"], "people": [2, 20, 6, 1]})

    assert fold_table(bands, "band", "people").rows() == [("b", 21), (None, 8)]
    assert fold_table(bands.head(1), "band", "people").rows() == []


def test_a_pool_of_cohorts_never_changes():
    assert pool_cohorts([7, 1, 3, 2, 4]) == [0, 1, 1, 1, None]
    assert pool_cohorts([7, 1, 3, 2, 4, 9]) == [0, 1, 1, 1, 4, 4]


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
