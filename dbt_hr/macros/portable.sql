{# dbt's cross-database macros, held to one result type on every warehouse. #}

{% macro add_to_date(part, amount, day) -%}
    cast({{ dbt.dateadd(part, amount, day) | trim }} as date)
{%- endmacro %}

{% macro days_from(first_day, second_day) -%}
    {{ dbt.datediff("(" ~ first_day ~ ")", "(" ~ second_day ~ ")", "day") | trim }}
{%- endmacro %}

{% macro earlier(one, other) -%}
    case when {{ one }} < {{ other }} then {{ one }} else {{ other }} end
{%- endmacro %}

{% macro later(one, other) -%}
    case when {{ one }} > {{ other }} then {{ one }} else {{ other }} end
{%- endmacro %}

{% macro end_of_time() -%}
    cast('9999-12-31' as date)
{%- endmacro %}

{# Fabric has no conditions as values, and cannot add up bits. #}
{% macro one_if(condition) -%}
    case when {{ condition }} then 1 else 0 end
{%- endmacro %}

{% macro flag(condition) -%}
    cast({{ one_if(condition) }} as {{ dbt.type_boolean() }})
{%- endmacro %}

{% macro total(expression) -%}
    cast(coalesce(sum({{ expression }}), 0) as integer)
{%- endmacro %}

{% macro count_where(condition) -%}
    {{ total(one_if(condition)) }}
{%- endmacro %}

{# dbt's own float type has only seven digits on DuckDB. #}
{% macro ratio(numerator, denominator) -%}
    cast({{ numerator }} as double precision) / nullif({{ denominator }}, 0)
{%- endmacro %}

{# dbt's own string type is varchar(max) on Fabric, which is slow to join and sort. #}
{% macro as_text(expression) -%}
    cast({{ expression }} as varchar(2000))
{%- endmacro %}

{# Blank text is NULL from staging on, because Exasol has no empty string. #}
{% macro clean_text(expression) -%}
    nullif(trim({{ as_text(expression) }}), '')
{%- endmacro %}

{% macro differs(one, other) -%}
    {{ one_if(one ~ " = " ~ other ~ " or (" ~ one ~ " is null and " ~ other ~ " is null)") }} = 0
{%- endmacro %}
