"""A build in memory, on a project of a few lines."""

from contextlib import closing

import duckdb
import polars as pl
import pytest

from hr_platform.marts.in_memory import CompiledProject, MemoryBuild, Model

MODELS = {
    "int_doubled": Model("select 2 * n as n from given_rows", ["given_rows"], is_mart=False),
    "fct_total": Model(
        "select sum(n) as total, count(*)::integer as terms, avg(n) as mean from int_doubled",
        ["int_doubled"],
        is_mart=True,
    ),
    "fct_unasked": Model("select error('built for nothing')", [], is_mart=True),
}


@pytest.fixture
def marts():
    with closing(MemoryBuild(CompiledProject(MODELS, []))) as build:
        build.put({"given_rows": pl.DataFrame({"n": [1, 2]})})
        with closing(build.open_marts()) as opened:
            yield opened


def test_only_the_mart_that_is_asked_for_is_built_and_it_has_golds_types(marts):
    total = marts.read("fct_total")

    assert marts.names == ["fct_total", "fct_unasked"]
    assert total.rows() == [(6, 2, 3.0)]
    assert total.dtypes == [pl.Int64, pl.Int64, pl.Float64]


def test_a_query_reaches_no_file(marts, tmp_path):
    (file := tmp_path / "other.csv").write_text("n\n1\n", encoding="utf-8")

    with pytest.raises(duckdb.PermissionException):
        marts.query("FROM read_csv(?)", [str(file)])
