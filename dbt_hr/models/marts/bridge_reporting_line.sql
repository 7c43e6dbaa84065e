with assignments as (
    select
        person_id,
        manager_person_id,
        valid_from,
        valid_to,
        {{ add_to_date("day", -1, "valid_to") }} as last_day,
        lead(valid_from) over (partition by person_id order by valid_from) as next_from
    from {{ ref("int_assignments") }}
),

-- Everyone in a month, with their manager on their last employed day up to its end.
people as (
    select
        m.month_start,
        a.person_id,
        a.manager_person_id,
        {{ earlier("a.last_day", "m.closing_day") }} as last_day
    from {{ ref("int_months") }} as m
    inner join assignments as a on a.valid_from <= m.closing_day and m.month_start <= a.valid_to
    where m.closing_day < coalesce(a.next_from, {{ end_of_time() }})
),

teams as (
    select distinct manager_person_id, last_day from people
),

-- In a loop the same leaders come round again, and the nearest time counts.
team_leaders as (
    select t.manager_person_id, t.last_day, l.leader_person_id, min(l.levels_up) as levels_up
    from teams as t
    inner join {{ ref("int_leaders") }} as l
        on l.manager_person_id = t.manager_person_id
        and {{ is_employed("l.valid_from", "l.valid_to", "t.last_day") }}
    group by t.manager_person_id, t.last_day, l.leader_person_id
)

select month_start, person_id, person_id as leader_person_id, 0 as {{ quoted("depth") }}
from people

union all

select p.month_start, p.person_id, l.leader_person_id, l.levels_up
from people as p
inner join team_leaders as l
    on l.manager_person_id = p.manager_person_id and l.last_day = p.last_day
where l.leader_person_id <> p.person_id
