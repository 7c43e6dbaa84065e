{# Reading the star, whose tables may have been made by someone else, in another letter case. #}

{# A table as a subquery, with the columns that _sources.yml lists, spelt as it spells them. #}
{% macro star_table(name) -%}
    {%- set stored = stored_source(name) -%}
    {%- set declared = graph.sources["source.dbt_hr.star." ~ name].columns if execute else [] -%}
    (
        select
            {%- for column in declared %}
            {{ stored.columns.get(column | lower, column) }} as {{ column }}
            {{- "," if not loop.last }}
            {%- endfor %}
        from {{ stored.relation }}
    )
{%- endmacro %}

{#
    A source's relation as the warehouse spells it, and its quoted columns by their lower case.
    Only Fabric is asked, because the others ignore the case of a name without quotes.
#}
{% macro stored_source(name) %}
    {% set relation = source("star", name) %}
    {% if not execute or target.type != "fabric" %}
        {{ return({"relation": relation, "columns": {}}) }}
    {% endif %}
    {% set catalog %}
        select TABLE_NAME, COLUMN_NAME from INFORMATION_SCHEMA.COLUMNS
        where TABLE_SCHEMA = {{ text_literal(relation.schema) }}
            and lower(TABLE_NAME) = {{ text_literal(name | lower) }}
    {% endset %}
    {% set rows = run_query(catalog).rows %}
    {# Of two tables that differ only in case, the loader takes the last. #}
    {% set table = rows | map("first") | max(case_sensitive=true) | default(name) %}
    {% set columns = {} %}
    {% for row in rows if row[0] == table %}
        {% do columns.update({row[1] | lower: adapter.quote(row[1])}) %}
    {% endfor %}
    {{ return({"relation": relation.replace_path(identifier=table), "columns": columns}) }}
{% endmacro %}
