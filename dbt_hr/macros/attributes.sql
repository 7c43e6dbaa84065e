{# The attributes that are on. The user's own get a prefix, so that any name is safe in a model. #}

{# Each has a name, a kind and whether it is restricted. #}
{% macro attributes(restricted) %}
    {% set all = fromjson(env_var("HR_DBT_ATTRIBUTES")) %}
    {{ return(all | selectattr("restricted", "equalto", restricted) | list) }}
{% endmacro %}

{% macro own_attributes(restricted=false) %}
    {{ return(attributes(restricted) | rejectattr("is_built_in") | list) }}
{% endmacro %}

{# The columns that hold the user's own attributes inside the models. #}
{% macro own_columns(restricted=false) %}
    {% set columns = [] %}
    {% for attribute in own_attributes(restricted) %}
        {% do columns.append("own_" ~ attribute.name) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{# The user's own attributes under their names, to end a list of columns. #}
{% macro select_own(restricted=false) -%}
    {%- for attribute in own_attributes(restricted) %},
    {{ typed("own_" ~ attribute.name, attribute.kind) }} as {{ quoted(attribute.name) }}
    {%- endfor %}
{%- endmacro %}

{# An attribute table as a subquery. Booleans become 1 and 0, which every warehouse can sort. #}
{% macro attribute_table(restricted) -%}
    (
        select
            DateAutoID as date_key,
            PositionID as position_id
            {%- for attribute in attributes(restricted) %},
            {{ typed(quoted(attribute.name), attribute.kind | replace("boolean", "integer")) }}
                as {{ "own_" if not attribute.is_built_in }}{{ attribute.name }}
            {%- endfor %}
        from {{ source("restricted" if restricted else "star", "PositionAttribute") }}
        where {{ in_batch("DateAutoID", "keys") }}
    )
{%- endmacro %}

{% macro typed(value, kind) -%}
    {%- set types = {
        "text": text_type(), "decimal": "decimal(24, 6)", "boolean": dbt.type_boolean() | trim
    } -%}
    cast({{ value }} as {{ types.get(kind, kind) }})
{%- endmacro %}

{# A name that may be an SQL word, in the case in which the warehouse reads unquoted ones. #}
{% macro quoted(name) -%}
    "{{ name | upper if target.type in ["snowflake", "exasol"] else name }}"
{%- endmacro %}
