"""The planner, on views that are written by hand."""

from datetime import UTC, date, datetime

import pytest

from hr_platform.config import Config, Feed
from hr_platform.ingest.plan import make_plan
from hr_platform.ingest.work import ALL_DATES, SourceView, WarehouseView
from hr_platform.lake.receipts import EXPORTS, Contents, Receipt, State

DAY = date(2025, 1, 31)
FRESH = (0, "today's project")


def receipt(key, state, hour=6, **fields):
    arrived = datetime(2025, 2, 1, hour, tzinfo=UTC)
    return Receipt(id=key, name=key, path=key, arrived_at=arrived, state=state, **fields)


def export(key, state, hour=6):
    return receipt(key, state, hour, snapshot_time=datetime(2025, 1, 31, hour))


def plan_for(receipts, loaded=None, backfill=None, marts=FRESH, **view):
    loads = {} if loaded is None else {DAY: set(loaded)}
    warehouse = WarehouseView(loads=loads, marts_built_from=marts)
    return make_plan(
        {EXPORTS: SourceView(tuple(receipts), **view)}, warehouse, Config(), FRESH[1], backfill
    )


def ids(files):
    return "".join(each.id for each in files)


@pytest.mark.parametrize(
    ("states", "loaded", "steps", "winner"),
    [
        ([State.LOADED], "a", [], "a"),
        ([State.ACCEPTED], None, ["load"], "a"),
        # Killed between the commit and the archive.
        ([State.ACCEPTED], "a", ["load"], "a"),
        # The warehouse was emptied, or restored from before the second file.
        ([State.LOADED], None, ["intake"], "a"),
        ([State.LOADED, State.LOADED], "a", ["intake"], "b"),
        # An older file that comes late is only archived.
        ([State.ACCEPTED, State.LOADED], "b", ["intake"], "b"),
        ([State.WITHDRAWING], "a", ["load"], ""),
        ([State.WITHDRAWN], "", [], ""),
        ([State.WITHDRAWN], "a", ["intake"], ""),
        ([State.RELOADING, State.WITHDRAWING], "b", ["load"], "a"),
    ],
)
def test_the_work_is_the_difference_between_the_lake_and_the_warehouse(
    states, loaded, steps, winner
):
    files = [export("ab"[number], state, 6 + number) for number, state in enumerate(states)]

    plan = plan_for(files, loaded)

    assert [step.kind for step in plan.steps] == steps
    assert ids(plan.snapshots[DAY].files) == winner


def test_a_held_file_is_validated_again_only_under_other_rules():
    held = export("a", State.HELD)
    rules = plan_for([held]).rules_digest

    assert plan_for([held.changed(rules=rules)]).steps == []
    assert list(map(ids, plan_for([held]).work[EXPORTS].validate)) == ["a"]


@pytest.mark.parametrize("built_from", [None, (7, FRESH[1]), (0, "other settings")])
def test_stale_marts_are_built_once_no_file_is_arriving(built_from):
    files = [export("a", State.LOADED)]

    assert [step.kind for step in plan_for(files, "a", marts=built_from).steps] == ["marts"]
    assert plan_for(files, "a", marts=built_from, is_receiving=True).steps == []


@pytest.mark.parametrize(
    ("mode", "states", "committed", "read", "rebuild"),
    [
        ("append", [State.LOADED, State.ACCEPTED], "a", "b", False),
        ("append", [State.ACCEPTED, State.LOADED], "b", "a", False),
        ("upsert", [State.ACCEPTED, State.LOADED], "b", "ab", True),
        ("upsert", [State.LOADED, State.WITHDRAWING, State.LOADED], "abc", "ac", True),
        ("replace", [State.LOADED, State.LOADED, State.WITHDRAWING], "abc", "b", True),
    ],
)
def test_a_feed_is_added_to_at_its_end_and_otherwise_rebuilt(
    mode, states, committed, read, rebuild
):
    files = [
        receipt("abc"[number], state, number, feed="T", contents=Contents(rows=1))
        for number, state in enumerate(states)
    ]
    config = Config(feeds={"T": Feed(folder="t", mode=mode, key=["Id"])})
    lake = {EXPORTS: SourceView(), "T": SourceView(tuple(files))}
    warehouse = WarehouseView(feed_files={"T": frozenset(committed)})

    for backfill in (None, ALL_DATES):
        write = make_plan(lake, warehouse, config, FRESH[1], backfill).feed_writes["T"]
        assert (ids(write.read), write.rebuild) == (read, rebuild)
