{# What fct_person_month and its restricted twin share. #}

{# Each band's name, and the years of service with which it begins. #}
{% macro tenure_bands() %}
    {{ return([
        ("Under 1 year", 0), ("1 to 2 years", 1), ("3 to 4 years", 3), ("5 to 9 years", 5),
        ("10 years or more", 10),
    ]) }}
{% endmacro %}

{# Bands as rows, with the years at which each begins and, but for the last, ends. #}
{% macro select_bands(bands) -%}
    {%- for name, years in bands %}
    select
        {{ word(name) }} as band,
        {{ years }} as from_years,
        cast({{ "null" if loop.last else loop.nextitem[1] }} as integer) as to_years
    {{ "union all" if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{#
    The rest of a model whose CTE `stretches` covers each employment once with the rows that have
    is_main = 1. Any other row only adds to the `amounts`, which are taken at a month's close.
#}
{% macro select_person_months(restricted) -%}
{%- set shown = [
    "department_code", "location_code", "payroll_company_code", "cost_center_code",
    "job_function_code", "job_title", "worker_category", "business_unit", "manager_person_id",
] %}
{%- set hidden = ["currency", "gender", "ethnicity", "age_band"] if restricted else [] %}
{%- set own = own_columns() + (own_columns(restricted=true) if restricted else []) %}
{%- set columns = (shown + hidden + own) | join(", ") %}
{%- set amounts = ["fte", "annual_pay", "paid_fte"] if restricted else ["fte"] -%}
tenure_bands as ({{ select_bands(tenure_bands()) }}),

anniversaries as (
    select
        e.person_id,
        e.employment_number,
        e.start_date,
        e.start_type,
        e.end_date,
        e.end_type,
        e.reason_class,
        b.band as tenure_band,
        {{ anniversary("b.from_years", "e.service_start_date") }} as band_from,
        {{ anniversary("b.to_years", "e.service_start_date") }} as band_to
    from {{ ref("fct_employment") }} as e
    cross join tenure_bands as b
),

-- A stretch is split where it passes into the next band of tenure. A hire, a promotion and an
-- exit each belong to the one part that has their day.
parts as (
    select
        s.person_id,
        {{ later("a.band_from", "s.valid_from") }} as valid_from,
        {{ earlier("a.band_to", "s.valid_to") }} as valid_to,
        s.is_main,
        s.promoted_on,
        a.start_date,
        a.start_type,
        a.end_date,
        a.end_type,
        a.reason_class,
        a.tenure_band,
        {{ amounts | join(", ") }},
        {{ columns }}
    from stretches as s
    inner join anniversaries as a
        on a.person_id = s.person_id
        and a.employment_number = s.employment_number
        and a.band_from < s.valid_to
        and s.valid_from < coalesce(a.band_to, {{ end_of_time() }})
),

-- A part that ends on a month's first day is included, because the month opens with it.
months as (
    select
        m.month_start,
        p.person_id,
        p.is_main,
        case when {{ is_employed("p.valid_from", "p.valid_to", "m.opening_day") }} then 1 else 0 end
            as in_opening,
        case when m.closing_day < p.valid_to then 1 else 0 end as in_closing,
        case when p.valid_from = p.start_date and p.valid_from >= m.month_start then p.start_type end
            as start_in_month,
        case when p.valid_to = p.end_date and p.valid_to <= m.closing_day then p.end_type end
            as end_in_month,
        case when p.valid_from = p.promoted_on and p.valid_from >= m.month_start then 1 else 0 end
            as is_promoted,
        {{ later("p.valid_from", "m.first_counted_day") }} as counted_from,
        {{ earlier("p.valid_to", "m.day_after_closing") }} as counted_to,
        p.reason_class,
        p.tenure_band,
        {{ amounts | join(", ") }},
        {{ columns }}
    from {{ ref("int_months") }} as m
    inner join parts as p on p.valid_from <= m.closing_day and m.month_start <= p.valid_to
    where p.is_main = 1 or m.closing_day < p.valid_to
)

select
    month_start,
    person_id,
    {%- for measure, value in {
        "opening_headcount": "in_opening",
        "hires": "case when start_in_month in ('hire', 'rehire') then 1 else 0 end",
        "rehires": "case when start_in_month = 'rehire' then 1 else 0 end",
        "appeared": "case when start_in_month = 'appeared' then 1 else 0 end",
        "separations": "case when end_in_month = 'separation' then 1 else 0 end",
        "vanished": "case when end_in_month = 'vanished' then 1 else 0 end",
        "closing_headcount": "in_closing",
        "voluntary_exits":
            "case when end_in_month is not null and reason_class = 'voluntary' then 1 else 0 end",
        "promotions": "is_promoted",
        "person_days": days_within("counted_from", "counted_to"),
    }.items() %}
    cast(sum(is_main * {{ value }}) as integer) as {{ measure }},
    {%- endfor %}
    {%- for amount in amounts %}
    {{ typed("max(case when in_closing = 1 then " ~ amount ~ " end)", "decimal") }}
        as closing_{{ amount }},
    {%- endfor %}
    {{ (shown + ["tenure_band"] + hidden) | join(", ") }}
    {{- select_own() }}{{ select_own(restricted=true) if restricted }}
from months
group by month_start, person_id, tenure_band, {{ columns }}
{%- endmacro %}
