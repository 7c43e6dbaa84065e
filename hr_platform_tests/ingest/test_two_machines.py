"""A second machine that works in the middle of this one's run, as no file lock would allow."""

import pytest

from hr_platform.lake.silver import Silver
from hr_platform.warehouse.warehouse import Warehouse
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import LEFT, staff
from hr_platform_tests.roster import roster
from hr_platform_tests.site import file_name

STEPS = {"silver": (Silver, "publish"), "facts": (Warehouse, "replace_date")}


@pytest.fixture
def just_before(monkeypatch):
    """Call it with a step and some work, which is then done before that step's first call."""
    warehouses, open_warehouse = [], Warehouse.__init__
    monkeypatch.setattr(
        Warehouse, "__init__", lambda *given: warehouses.append(given[0]) or open_warehouse(*given)
    )

    def arrange(step, work):
        owner, name = STEPS[step]
        method = getattr(owner, name)

        def overtaken(*arguments):
            monkeypatch.setattr(owner, name, method)
            # One DuckDB file stands in for a server, and admits one connection at a time.
            for each in warehouses:
                each.database.close()
            work()
            return method(*arguments)

        monkeypatch.setattr(owner, name, overtaken)

    return arrange


@pytest.mark.parametrize("step", STEPS)
def test_a_slow_loader_never_puts_an_older_file_over_a_newer_one(site, just_before, step):
    just_before(step, lambda: site.load(site.export("0131_09", roster(11))))

    site.load(site.export("0131_06", roster(10)))

    assert site.counts() == {"0131": 11}
    assert site.states() == ["superseded", "loaded"]
    silver = site.lake / "silver/employee_snapshot/2025-01-31.parquet"
    assert site.query(f"SELECT count(*) FROM '{silver}'") == [(11,)]


@pytest.mark.parametrize("step", STEPS)
def test_a_slow_loader_does_not_load_a_file_that_was_withdrawn_meanwhile(site, just_before, step):
    just_before(step, lambda: site.change("withdraw", file_name("0131"), "--reason", "wrong"))

    site.load(site.export("0131", roster(10)), expect=None)

    assert site.counts() == {}
    assert site.names("silver/employee_snapshot") == []


def test_an_erasure_beside_a_running_load_is_not_undone_by_it(site, just_before):
    site.load(site.export("0228", staff(LEFT)))
    just_before("facts", lambda: site.change("erase", "A7", "--yes"))

    assert "erased during" in site.load(site.export("0331", staff(LEFT)), expect=1).output
    site.load()

    assert site.counts() == {"0228": 10, "0331": 10}
    assert files_holding(site.home, "Quillfeather") == []
