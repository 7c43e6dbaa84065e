{# What DuckDB, Fabric, Snowflake and Exasol spell differently. Arguments are column names. #}

{# dbt's dateadd as a date, because most warehouses return a timestamp. #}
{% macro add_to_date(part, amount, day) -%}
    cast({{ dbt.dateadd(part, amount, day) | trim }} as date)
{%- endmacro %}

{# Fabric and Exasol fail on a date past 9999, so a start mistyped as 9998 is brought nearer. #}
{% macro anniversary(years, start_date) -%}
    {{ add_to_date("year", years, earlier(start_date, "cast('9900-01-01' as date)")) }}
{%- endmacro %}

{# 1 January of a year. Exasol has no function that makes a date from its parts. #}
{% macro new_years_day(year) -%}
    {{ add_to_date("year", "(" ~ year ~ " - 1900)", start_of_time()) }}
{%- endmacro %}

{% macro days_from(first_day, second_day) -%}
    {{ dbt.datediff(first_day, second_day, "day") | trim }}
{%- endmacro %}

{#
    The day itself or, on a weekend, the Friday before. It counts the days since a Monday, because
    weekday numbers depend on session settings, and it has no `%`, which Exasol lacks.
#}
{% macro weekday_on_or_before(day) -%}
    {%- set days = days_from(start_of_time(), day) -%}
    case {{ days }} - 7 * floor({{ days }} / 7.0)
        when 5 then {{ add_to_date("day", -1, day) }}
        when 6 then {{ add_to_date("day", -2, day) }}
        else {{ day }}
    end
{%- endmacro %}

{# The earlier date, or `other` where `one` is null. Warehouses disagree on least() of a null. #}
{% macro earlier(one, other) -%}
    case when {{ one }} < {{ other }} then {{ one }} else {{ other }} end
{%- endmacro %}

{# The later date, or `other` where `one` is null. #}
{% macro later(one, other) -%}
    case when {{ one }} > {{ other }} then {{ one }} else {{ other }} end
{%- endmacro %}

{# A Monday before every real date. Days, months and years are counted from it. #}
{% macro start_of_time() -%}
    cast('1900-01-01' as date)
{%- endmacro %}

{# The end date of what has not ended. #}
{% macro end_of_time() -%}
    cast('9999-12-31' as date)
{%- endmacro %}

{# A query with one row for each of the numbers. No way to generate rows works everywhere. #}
{% macro select_numbers(numbers, column) -%}
    {%- for number in numbers %}
    select {{ number }} as {{ column }}{{ " union all" if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{# A fraction, or null for a zero denominator. dbt's float type has only seven digits on DuckDB. #}
{% macro ratio(numerator, denominator) -%}
    cast({{ numerator }} as double precision) / nullif({{ denominator }}, 0)
{%- endmacro %}

{# A condition as a column, which Fabric does not allow without a `case`. #}
{% macro as_boolean(condition) -%}
    cast(case when {{ condition }} then 1 else 0 end as {{ dbt.type_boolean() }})
{%- endmacro %}

{# The type of all text. dbt's own is varchar(max) on Fabric, which is slow to join and sort. #}
{% macro text_type() -%}
    varchar(2000)
{%- endmacro %}

{# A fixed word for a branch of `union all`, where Exasol may pad a bare one to the longest. #}
{% macro word(text) -%}
    cast('{{ text }}' as varchar(30))
{%- endmacro %}

{# Trimmed text, or null where it is blank, because Exasol has no empty string. #}
{% macro clean_text(column) -%}
    nullif(trim(cast({{ column }} as {{ text_type() }})), '')
{%- endmacro %}

{# Whether two values differ, with null as a value. Not every warehouse has `is distinct from`. #}
{% macro differs(one, other) -%}
    ({{ one }} <> {{ other }}
        or ({{ one }} is null and {{ other }} is not null)
        or ({{ one }} is not null and {{ other }} is null))
{%- endmacro %}
