with teams as (
    select m.month_start, mgr.person_id, count(distinct a.person_id) as direct_reports
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_assignment") }} as a
        on {{ is_employed("a.valid_from", "a.valid_to", "m.closing_day") }}
    inner join {{ ref("fct_employment") }} as mgr
        on mgr.person_id = a.manager_person_id
        and {{ is_employed("mgr.start_date", "mgr.end_date", "m.closing_day") }}
    where mgr.person_id <> a.person_id
    group by m.month_start, mgr.person_id
)

select
    month_start,
    cast(direct_reports as integer) as direct_reports,
    cast(count(*) as integer) as managers
from teams
group by month_start, direct_reports
