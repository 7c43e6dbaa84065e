from contextlib import closing
from pathlib import Path

import dagster as dg
import psycopg2

from hr_platform_tests.roster import roster
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.site import Site
from hr_platform_tests.warehouse import stand_in


def test_two_workers_share_a_lake_a_warehouse_and_a_dagster_instance(
    tmp_path, dfs, postgres, monkeypatch
):
    database = postgres.create_database()
    set_variables(monkeypatch, stand_in.variables(postgres, "StandIn", database))
    monkeypatch.setenv("HR_DAGSTER_POSTGRES_URL", postgres.url(postgres.create_database()))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    one, other = workers = [Site(tmp_path / name) for name in ("one", "other")]
    one.load(one.export("0101", roster(10)))
    one.run("upload", *(one.export(f"01{day}", roster(day)) for day in range(10, 14)))
    other.run("upload", other.export("0110_09", roster(12)))

    loaders = [worker.spawn("load", "--no-marts") for worker in workers]

    for loader in loaders:
        output = loader.communicate()[0]
        assert loader.returncode == 0, output
    other.change("backfill", "--to", "2025-01-01")
    with closing(psycopg2.connect(postgres.url(database))) as connection:
        cursor = connection.cursor()
        cursor.execute(
            'SELECT count(*) FROM hr."FactEmployee" JOIN hr."DimDate" USING ("DateAutoID") '
            'GROUP BY "TransactionDate" ORDER BY "TransactionDate"'
        )
        assert [count for (count,) in cursor] == [10, 12, 11, 12, 13]
    assert other.states() == ["loaded", "superseded", "loaded", "loaded", "loaded", "loaded"]
    folders = [path.rpartition("/")[0] for path in dfs.files()]
    assert (folders.count("processed"), folders.count("unprocessed")) == (6, 0)
    for worker in workers:
        assert not worker.lake.exists()
        with dg.DagsterInstance.from_config(str(worker.home / "dagster")) as instance:
            assert instance.get_runs_count(dg.RunsFilter(job_name="intake_files")) == 4
