"""The shape of the dbt project, read from its manifest."""

import pytest

MAY_READ = {
    "staging": {"source", "staging"},
    "intermediate": {"staging", "intermediate"},
    "marts": {"staging", "intermediate", "marts"},
}
PREFIXES = {"staging": "stg_", "intermediate": "int_", "marts": ("dim_", "fct_", "mart_")}


@pytest.fixture(scope="module")
def models(compiled):
    return {node["unique_id"]: node for node in compiled if node["resource_type"] == "model"}


def layer_of(model):
    return model["fqn"][1]


def test_each_layer_reads_only_itself_and_those_below(models):
    for model in models.values():
        read = {
            "source" if parent.startswith("source.") else layer_of(models[parent])
            for parent in model["depends_on"]["nodes"]
        }
        assert read <= MAY_READ[layer_of(model)], model["name"]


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
        if layer_of(model) != "marts":
            assert model["description"].startswith("One row for each "), name
            assert name in with_key_test
