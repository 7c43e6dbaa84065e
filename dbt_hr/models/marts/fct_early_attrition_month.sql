{#- Counting the leavers of a cohort whose 90 days are not over would overstate the rate. #}
{%- set observed = days_from("e.start_date", "m.newest_snapshot_date") ~ " >= 90" %}

with cohorts as (
    select
        m.month_start,
        cast(count(e.person_id) as integer) as hires,
        {{ count_where(observed) }} as hires_observed,
        {{ count_where(observed ~ " and " ~ days_from("e.start_date", "e.end_date") ~ " <= 90") }}
            as early_exits
    from {{ ref("int_months") }} as m
    left join {{ ref("fct_employment") }} as e
        on e.start_date between m.month_start and m.closing_day and e.start_type <> 'appeared'
    group by m.month_start
)

select
    month_start,
    hires,
    hires_observed,
    early_exits,
    {{ ratio("early_exits", "hires_observed") }} as early_attrition_rate
from cohorts
