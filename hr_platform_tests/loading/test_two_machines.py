"""Two installations on one lake and warehouse, interleaved as no file lock would allow."""

import pytest

from hr_platform.errors import PlatformError
from hr_platform.loading import decisions
from hr_platform.loading.judge import Judge
from hr_platform.loading.snapshots import commit_snapshot
from hr_platform_tests.erasure.planted import LEFT, staff
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.loading.without_dagster import commit, erase, install, load, take_in
from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.site import file_name


def test_a_slow_loader_never_puts_an_older_file_over_a_newer_one(site):
    slow, quick = install(), install()
    ready = take_in(slow, {file_name("0131_06"): as_csv(roster(10))})
    load(quick, {file_name("0131_09"): as_csv(roster(11))})

    commit(slow, ready)

    assert site.counts() == {"0131": 11}
    assert site.states() == ["superseded", "loaded"]
    silver = site.lake / "silver/employee_snapshot/2025-01-31.parquet"
    assert site.query(f"SELECT count(*) FROM '{silver}'") == [(11,)]


def test_a_slow_loader_does_not_load_a_file_that_was_withdrawn_meanwhile(site):
    slow, other = install(), install()
    ready = take_in(slow, {file_name("0131"): as_csv(roster(10))})
    judge = Judge(other, other.warehouse.prepare())
    decisions.withdraw(other, judge, file_name("0131"), decisions.decide("withdraw", "wrong"))
    load(other, {})

    commit(slow, ready)

    assert site.counts() == {}
    assert site.names("silver/employee_snapshot") == []


def test_an_erasure_beside_a_running_load_is_not_undone_by_it(site, monkeypatch):
    slow, other = install(), install()
    load(other, {file_name("0228"): as_csv(staff(LEFT))})
    ready = take_in(slow, {file_name("0331"): as_csv(staff(LEFT))})
    replace = slow.warehouse.replace_snapshot

    def erase_first(*arguments):
        erase(other, "A7")
        return replace(*arguments)

    with monkeypatch.context() as patched, pytest.raises(PlatformError, match="erased during"):
        patched.setattr(slow.warehouse, "replace_snapshot", erase_first)
        commit_snapshot(slow, ready[0], "run")
    load(slow, {})

    assert site.counts() == {"0228": 10, "0331": 10}
    assert files_holding(site.home, "Quillfeather") == []
