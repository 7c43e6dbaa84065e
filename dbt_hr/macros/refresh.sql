{# Empties mart_refresh before any model is replaced, so that a failed build leaves no row. #}
{% macro begin_refresh() %}
    {% if execute and flags.WHICH in ["build", "run"] %}
        {% set relation = adapter.get_relation(target.database, target.schema, "mart_refresh") %}
        {% if relation and node_ids(["model"]) | select("in", selected_resources) | list %}
            {% call statement("begin_refresh", auto_begin=true) %}
                delete from {{ relation }}
            {% endcall %}
            {% do adapter.commit() %}
        {% endif %}
        {% if not attributes(restricted=true) %}
            {% do drop_restricted_marts() %}
        {% endif %}
    {% endif %}
{% endmacro %}

{# Drops the restricted models' tables, which would look current although nothing rebuilds them. #}
{% macro drop_restricted_marts() %}
    {% set schema = env_var("HR_DBT_SOURCE_SCHEMA", "hr") ~ "_restricted" %}
    {% for name in ["fct_person_month", "restricted_assignments", "restricted_changes"] %}
        {% set relation = adapter.get_relation(target.database, schema, name) %}
        {% if relation %}
            {% call statement("drop_restricted", auto_begin=true) %}
                drop table {{ relation }}
            {% endcall %}
            {% do adapter.commit() %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{# A model's own schema is taken as it is, where dbt would put the marts' schema in front. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or target.schema }}
{%- endmacro %}

{#
    Whether this invocation runs every model and test on real rows. It compares nodes, not the
    command line, because there are many ways to select everything.
#}
{% macro is_full_build() %}
    {% if not execute or flags.EMPTY %}
        {{ return(false) }}
    {% endif %}
    {% set left_out = node_ids(["model", "test"]) | reject("in", selected_resources) | list %}
    {{ return(not left_out) }}
{% endmacro %}

{% macro node_ids(resource_types) %}
    {{ return(
        graph.nodes.values() | selectattr("resource_type", "in", resource_types)
        | selectattr("config.enabled") | map(attribute="unique_id") | list
    ) }}
{% endmacro %}

{# A table in one statement. The several that dbt's own `table` takes are a tenth of a refresh. #}
{% materialization replaced_table, adapter="duckdb" %}
    {% set table = this.incorporate(type="table") %}
    {% call statement("main", auto_begin=false) %}
        create or replace table {{ table }} as (
            {{ sql }}
        )
    {% endcall %}
    {{ return({"relations": [table]}) }}
{% endmaterialization %}
