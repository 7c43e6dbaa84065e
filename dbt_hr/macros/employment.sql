{# The rules that several models share. Arguments are column names. #}

{# The one definition of "employed": when `day` ends, the span has begun and has not ended. #}
{% macro is_employed(start_date, end_date, day) -%}
    ({{ start_date }} <= {{ day }} and {{ day }} < coalesce({{ end_date }}, {{ end_of_time() }}))
{%- endmacro %}

{# The start that a row states, from its columns hire_date and rehire_date. #}
{% macro select_start() -%}
    case
        when rehire_date > hire_date then rehire_date else coalesce(hire_date, rehire_date)
    end as stated_start,
    case
        when rehire_date > hire_date or (hire_date is null and rehire_date is not null) then 1
        else 0
    end as starts_on_rehire
{%- endmacro %}

{#
    The end that a row states, from termination_date, has_leaver_status and select_start's columns.
    A Termination Date before the start does not end this spell. ADP kept it from an earlier one.
#}
{% macro select_end() -%}
    case
        when stated_start is null or termination_date >= stated_start then termination_date
    end as stated_end,
    case
        when termination_date < stated_start and (starts_on_rehire = 1 or has_leaver_status = 0)
            then termination_date
    end as kept_termination,
    case
        when has_leaver_status = 1 and (termination_date is null or termination_date < stated_start)
            then 1
        else 0
    end as is_undated
{%- endmacro %}

{# A window over a position's states, up to and including this one. #}
{% macro so_far(partition) -%}
    over (
        partition by {{ partition }} order by first_seen
        rows between unbounded preceding and current row
    )
{%- endmacro %}

{# Whether a start moved too far to be a correction, past a snapshot that showed the employment. #}
{% macro is_renewal(start_date, shown_employed_on, new_start) -%}
    ({{ days_from(start_date, new_start) }} > {{ setting("late_entry_days") }}
        and {{ new_start }} > {{ shown_employed_on }})
{%- endmacro %}

{#
    Whether a row is of someone who had left by `day`. An export of active workers has no such
    row, although it may have someone on their last day.
#}
{% macro is_listed_leaver(stated_end, has_leaver_status, day) -%}
    ({{ stated_end }} < {{ day }}
        or ({{ has_leaver_status }} = 1 and coalesce({{ stated_end }}, {{ day }}) <= {{ day }}))
{%- endmacro %}

{# The days from one date up to another, or 0 if they are the wrong way round. #}
{% macro days_within(first_day, day_after) -%}
    case
        when {{ first_day }} < {{ day_after }} then {{ days_from(first_day, day_after) }} else 0
    end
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

{# 1 for a worker category that counts, as a blank one does, and 0 for an excluded one. #}
{% macro is_in_population(category) -%}
    {%- set excluded = setting("exclude_worker_categories") | map("trim") | list -%}
    case when {{ is_among(category, excluded, ignore_case=true) }} then 0 else 1 end
{%- endmacro %}

{# The attributes of a job whose changes are events. #}
{% macro job_columns() %}
    {{ return([
        "department_code", "location_code", "payroll_company_code", "job_title",
        "manager_position_id", "manager_person_id",
    ]) }}
{% endmacro %}

{# The other built-in attributes that figures can be cut by. #}
{% macro detail_columns() %}
    {{ return(["cost_center_code", "job_function_code", "worker_category", "business_unit"]) }}
{% endmacro %}
