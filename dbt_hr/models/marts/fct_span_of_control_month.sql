with teams as (
    select month_start, manager_person_id, sum(closing_headcount) as direct_reports
    from {{ ref("fct_person_month") }}
    where closing_headcount = 1 and manager_person_id <> person_id
    group by month_start, manager_person_id
)

select
    t.month_start,
    cast(t.direct_reports as integer) as direct_reports,
    cast(count(*) as integer) as managers
from teams as t
inner join {{ ref("int_months") }} as m on m.month_start = t.month_start
inner join {{ ref("fct_employment") }} as e
    on e.person_id = t.manager_person_id
    and {{ is_employed("e.start_date", "e.end_date", "m.closing_day") }}
group by t.month_start, t.direct_reports
