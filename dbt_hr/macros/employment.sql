{# The one definition of "employed": when `day` ends, the span has begun and has not ended. #}
{% macro is_employed(start_date, end_date, day) -%}
    ({{ start_date }} <= {{ day }} and {{ day }} < coalesce({{ end_date }}, {{ end_of_time() }}))
{%- endmacro %}

{% macro is_short_gap(end_date, next_start_date) -%}
    {{ days_from(end_date, next_start_date) }} <= {{ setting("gap_days") }}
{%- endmacro %}

{# The prefix keeps a Position ID from being taken for someone else's Associate ID. #}
{% macro person_id(associate_id, position_id) -%}
    {{ as_text("coalesce(" ~ associate_id ~ ", " ~ dbt.concat(["'position:'", position_id]) ~ ")") }}
{%- endmacro %}

{# For a span and the row `m` of int_months: the span counts in the month's bridge. #}
{% macro touches_month(start_date, end_date) -%}
    ({{ start_date }} <= m.closing_day
        and m.month_start <= coalesce({{ end_date }}, {{ end_of_time() }}))
{%- endmacro %}

{# For a span that touches the month `m`: the days on whose end it is employed. #}
{% macro days_in_month(start_date, end_date) -%}
    {{ days_from(
        later(start_date, "m.month_start"), earlier(end_date, "m.day_after_closing")
    ) }}
{%- endmacro %}

{% macro group_types() %}
    {{ return(["department", "location", "payroll_company"]) }}
{% endmacro %}

{# What a position's history follows. #}
{% macro job_columns() %}
    {{ return([
        "department_code", "location_code", "payroll_company_code", "job_title",
        "manager_position_id",
    ]) }}
{% endmacro %}
