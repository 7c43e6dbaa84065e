{%- set at_opening = is_employed("e.start_date", "e.end_date", "m.opening_day") %}
{%- set at_closing = is_employed("e.start_date", "e.end_date", "m.closing_day") %}
{%- set starts = "e.start_date >= m.month_start" %}
{%- set ends = "e.end_date <= m.closing_day" %}

with counted as (
    select
        m.month_start,
        {{ count_where(at_opening) }} as opening_headcount,
        {{ count_where(starts ~ " and e.start_type in ('hire', 'rehire')") }} as hires,
        {{ count_where(starts ~ " and e.start_type = 'rehire'") }} as rehires,
        {{ count_where(starts ~ " and e.start_type = 'appeared'") }} as appeared,
        {{ count_where(ends ~ " and e.end_type = 'separation'") }} as separations,
        {{ count_where(ends ~ " and e.end_type = 'vanished'") }} as vanished,
        {{ count_where(at_closing) }} as closing_headcount,
        {{ count_where(at_opening ~ " and " ~ at_closing) }} as retained,
        sum({{ days_in_month("e.start_date", "e.end_date") }}) as person_days
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_employment") }} as e on {{ touches_month("e.start_date", "e.end_date") }}
    group by m.month_start
),

first_reported as (
    select month_start, count(*) as headcount
    from {{ ref("int_first_reported") }}
    group by month_start
)

select
    m.month_start,
    {%- for column in [
        "opening_headcount", "hires", "rehires", "appeared", "separations", "vanished",
        "closing_headcount",
    ] %}
    coalesce(c.{{ column }}, 0) as {{ column }},
    {%- endfor %}
    {{ ratio("coalesce(c.person_days, 0)", "m.day_count") }} as average_headcount,
    {{ ratio("(c.separations + c.vanished) * m.day_count", "c.person_days") }} as turnover_rate,
    {{ ratio("c.retained", "c.opening_headcount") }} as retention_rate,
    cast(case when m.reporting_snapshot_date is not null then coalesce(f.headcount, 0) end as integer)
        as first_reported_headcount,
    {{ flag("m.month_end <= m.newest_snapshot_date") }} as is_complete,
    {{ flag("m.month_end < m.first_snapshot_date") }} as is_reconstructed
from {{ ref("int_months") }} as m
left join counted as c on c.month_start = m.month_start
left join first_reported as f on f.month_start = m.month_start
