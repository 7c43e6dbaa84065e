-- A hire is observed once their 90 days are over. Counting a leaver sooner would inflate the rate.
with new_hires as (
    select
        m.month_start,
        e.person_id,
        case when {{ days_from("e.start_date", "m.newest_snapshot_date") }} >= 90 then 1 else 0 end
            as is_observed,
        case when {{ days_from("e.start_date", "e.end_date") }} <= 90 then 1 else 0 end
            as left_early
    from {{ ref("int_months") }} as m
    left join {{ ref("fct_employment") }} as e
        on e.start_date between m.month_start and m.closing_day and e.start_type <> 'appeared'
),

cohorts as (
    select
        month_start,
        cast(count(person_id) as integer) as hires,
        cast(sum(is_observed) as integer) as hires_observed,
        cast(sum(is_observed * left_early) as integer) as early_exits
    from new_hires
    group by month_start
)

select
    month_start,
    hires,
    hires_observed,
    early_exits,
    {{ ratio("early_exits", "hires_observed") }} as early_attrition_rate
from cohorts
