{# Empties mart_refresh before any model is replaced. Only a finished build fills it again. #}
{% macro begin_refresh() %}
    {% if execute and flags.WHICH in ["build", "run"] %}
        {% set marker = adapter.get_relation(target.database, target.schema, "mart_refresh") %}
        {% if marker and selected_resources | select("in", model_ids()) | list %}
            {% call statement("begin_refresh", auto_begin=true) %}
                delete from {{ marker }}
            {% endcall %}
            {% do adapter.commit() %}
        {% endif %}
    {% endif %}
{% endmacro %}

{% macro model_ids() %}
    {{ return(
        graph.nodes.values() | selectattr("resource_type", "eq", "model")
        | map(attribute="unique_id") | list
    ) }}
{% endmacro %}
