"""The shape of the dbt project, read from its manifest."""

import pytest
import sqlglot
from sqlglot import exp

MAY_READ = {
    "staging": {"source", "staging"},
    "intermediate": {"staging", "intermediate"},
    "marts": {"staging", "intermediate", "marts"},
    "restricted": {"source", "staging", "intermediate", "marts", "restricted"},
}
PREFIXES = {
    "staging": "stg_",
    "intermediate": "int_",
    "marts": ("dim_", "fct_", "bridge_", "mart_"),
    "restricted": "restricted_",
}


@pytest.fixture(scope="module")
def models(compiled):
    return {node["unique_id"]: node for node in compiled if node["resource_type"] == "model"}


@pytest.fixture(scope="module")
def trees(models):
    return {
        each["name"]: sqlglot.parse_one(each["compiled_code"], "duckdb") for each in models.values()
    }


def layer_of(model):
    return model["fqn"][1]


def test_each_layer_reads_only_itself_and_those_below(models):
    for model in models.values():
        read = {
            "source" if parent.startswith("source.") else layer_of(models[parent])
            for parent in model["depends_on"]["nodes"]
        }
        # It only waits for the restricted models.
        if model["name"] != "mart_refresh":
            assert read <= MAY_READ[layer_of(model)], model["name"]


def test_only_the_restricted_models_name_the_restricted_schema(models, trees):
    for model in models.values():
        schemas = {model["schema"], *(each.db for each in trees[model["name"]].find_all(exp.Table))}
        is_restricted = layer_of(model) == "restricted"
        assert ("hr_restricted" in schemas) == (model["schema"] == "hr_restricted") == is_restricted


def test_the_prefix_tells_the_layer(models):
    for model in models.values():
        assert model["name"].startswith(PREFIXES[layer_of(model)])


def test_load_log_is_read_before_any_other_source(models):
    """Otherwise a load during the build could be recorded in mart_refresh but missed by a mart."""
    after_load_log = {"model.dbt_hr.stg_loads"}
    for name, model in models.items():
        if after_load_log.intersection(model["depends_on"]["nodes"]):
            after_load_log.add(name)
    assert after_load_log == set(models)


def test_staging_and_intermediate_models_state_their_grain_and_test_their_key(compiled, models):
    with_key_test = {
        node["attached_node"]
        for node in compiled
        if node.get("test_metadata", {}).get("name") == "unique_key"
    }
    for name, model in models.items():
        if layer_of(model) in ("staging", "intermediate"):
            assert model["description"].startswith("One row for each "), name
            assert name in with_key_test or model["name"] == "stg_position_changes"


def table_references(query, ctes):
    """How many tables an engine plans if it inlines each CTE wherever that is named."""
    return sum(
        1 if table.db else table_references(ctes[table.name], ctes)
        for table in query.find_all(exp.Table)
    )


def test_no_model_expands_to_more_than_two_dozen_table_references(trees):
    for name, tree in trees.items():
        ctes = {cte.alias: cte.this for cte in tree.ctes}
        body = tree.copy()
        body.set("with_", None)
        assert table_references(body, ctes) <= 24, name


def test_no_branch_of_a_union_has_a_bare_word_that_exasol_might_pad(trees):
    for name, tree in trees.items():
        for union in tree.find_all(exp.Union):
            values = [each.unalias() for side in (union.left, union.right) for each in side.selects]
            for case in [each for each in values if isinstance(each, exp.Case)]:
                values += [case.args.get("default"), *(i.args["true"] for i in case.args["ifs"])]
            assert not [each for each in values if each and each.is_string], name
