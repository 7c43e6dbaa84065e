with managers as (
    select distinct person_id
    from {{ ref("int_job_states") }}
    where person_id in (select manager_person_id from {{ ref("int_job_states") }})
),

employees as (
    select distinct person_id from {{ ref("int_employments") }}
),

-- An employee reports as their main position does. Anyone else reports as their rows say.
sightings as (
    select person_id, valid_from, manager_person_id, 0 as sighting_rank
    from {{ ref("int_assignments") }}

    union all

    select
        s.person_id,
        coalesce(e.end_date, s.first_seen),
        s.manager_person_id,
        1 + s.has_leaver_status
    from {{ ref("int_job_states") }} as s
    left join employees as p on p.person_id = s.person_id
    left join {{ ref("int_employments") }} as e
        on e.person_id = s.person_id
        and {{ is_employed("e.start_date", "e.end_date", "s.first_seen") }}
    where (s.is_counted = 0 or p.person_id is null)
        and (e.person_id is null or e.end_date <= s.last_seen)
),

-- ADP may clear a leaver's manager, so their row counts only where no other has shown them.
with_best as (
    select
        person_id,
        valid_from,
        manager_person_id,
        sighting_rank,
        min(sighting_rank) over (partition by person_id) as best_rank
    from sightings
),

ranked as (
    select
        m.person_id,
        s.valid_from,
        s.manager_person_id,
        row_number() over (
            partition by m.person_id, s.valid_from order by s.sighting_rank, s.manager_person_id
        ) as day_rank
    from managers as m
    left join with_best as s
        on s.person_id = m.person_id
        and (s.sighting_rank < 2 or (s.best_rank = 2 and s.manager_person_id is not null))
),

with_previous as (
    select
        person_id,
        valid_from,
        manager_person_id,
        lag(valid_from) over (partition by person_id order by valid_from) as previous_from,
        lag(manager_person_id) over (partition by person_id order by valid_from) as previous_manager
    from ranked
    where day_rank = 1
)

-- The first manager also stands for all earlier days, and the last for all later ones.
select
    person_id,
    case when previous_from is null then {{ start_of_time() }} else valid_from end as valid_from,
    coalesce(
        lead(valid_from) over (partition by person_id order by valid_from), {{ end_of_time() }}
    ) as valid_to,
    manager_person_id
from with_previous
where previous_from is null or {{ differs("manager_person_id", "previous_manager") }}
