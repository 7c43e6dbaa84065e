{# The rules that several models share. Arguments are column names. #}

{# The one definition of "employed": when `day` ends, the span has begun and has not ended. #}
{% macro is_employed(start_date, end_date, day) -%}
    ({{ start_date }} <= {{ day }} and {{ day }} < coalesce({{ end_date }}, {{ end_of_time() }}))
{%- endmacro %}

{# Whether two spells are close enough to be one employment, so that a transfer is no exit. #}
{% macro is_short_gap(end_date, next_start_date) -%}
    {{ days_from(end_date, next_start_date) }} <= {{ setting("gap_days") }}
{%- endmacro %}

{# The Associate ID, or else the Position ID with a prefix, so that the two kinds cannot collide. #}
{% macro person_id(associate_id, position_id) -%}
    cast(
        coalesce({{ associate_id }}, {{ dbt.concat(["'position:'", position_id]) }})
        as {{ text_type() }}
    )
{%- endmacro %}

{# The attributes of a job that the history models carry. #}
{% macro job_columns() %}
    {{ return([
        "department_code", "location_code", "payroll_company_code", "job_title",
        "manager_position_id",
    ]) }}
{% endmacro %}
