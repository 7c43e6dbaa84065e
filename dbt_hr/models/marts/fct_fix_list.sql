-- up_N pairs each position with its manager N levels up. Each step doubles N, because Fabric has
-- no recursive queries.
with up_1 as (
    select position_id, max(manager_position_id) as manager_id
    from {{ ref("int_current_positions") }}
    where manager_position_id <> position_id
    group by position_id
),

{% for steps in [2, 4, 8, 16, 32] -%}
up_{{ steps }} as (
    select a.position_id, b.manager_id
    from up_{{ steps // 2 }} as a
    inner join up_{{ steps // 2 }} as b on b.position_id = a.manager_id
),

{% endfor -%}

-- A position is in a loop if it has a manager 32 levels above it and a report 32 levels below.
line_ends as (
    select position_id, 0 as has_deep_report, 1 as has_high_manager from up_32
    union all
    select manager_id, 1, 0 from up_32
),

in_loops as (
    select position_id
    from line_ends
    group by position_id
    having max(has_deep_report) = 1 and max(has_high_manager) = 1
),

known_positions as (
    select
        position_id,
        max(case when spell_status = 'valid' then coalesce(end_date, {{ end_of_time() }}) end)
            as held_until
    from {{ ref("int_position_spells") }}
    group by position_id
),

-- A blank status is a problem only if others have one, because an export may lack the column.
given_statuses as (
    select count(*) as positions
    from {{ ref("int_current_positions") }}
    where position_status <> 'blank'
),

-- Vanishing is a problem only if some snapshot lists leavers, because otherwise all of them vanish.
listed_leavers as (
    select count(*) as positions
    from {{ ref("int_stated_spells") }}
    where {{ is_listed_leaver("stated_end", "has_leaver_status", "last_seen") }}
),

problems as (
    select 'vanished' as problem, a.position_id, e.person_id, e.end_snapshot_date as snapshot_date
    from {{ ref("fct_employment") }} as e
    inner join {{ ref("fct_assignment") }} as a
        on a.person_id = e.person_id and a.valid_to = e.end_date
    cross join listed_leavers as l
    where e.end_type = 'vanished' and l.positions > 0

    union all

    select 'undated_termination', position_id, person_id, end_snapshot_date
    from {{ ref("int_position_spells") }}
    where exit_kind in ('undated', 'before_first_seen') and spell_status <> 'superseded'

    union all

    select
        case when b.lacks_start = 1 then 'no_start_date' else 'start_moved' end,
        s.position_id,
        s.person_id,
        case when b.lacks_start = 1 then s.first_seen else s.last_seen end
    from {{ ref("int_position_spells") }} as s
    inner join {{ ref("int_spell_starts") }} as b
        on b.position_id = s.position_id and b.spell_number = s.spell_number
    where b.lacks_start = 1 or (b.has_moved_start = 1 and s.spell_status = 'valid')

    union all

    select 'unknown_status', p.position_id, s.person_id, p.last_seen
    from {{ ref("int_stated_spells") }} as p
    inner join {{ ref("int_position_spells") }} as s
        on s.position_id = p.position_id and s.last_seen = p.last_seen
    cross join given_statuses as t
    where p.next_snapshot_date is null
        and (p.position_status = 'unknown' or (p.position_status = 'blank' and t.positions > 0))

    union all

    select
        case when k.position_id is null then 'manager_missing' else 'manager_left' end,
        c.position_id,
        c.person_id,
        c.snapshot_date
    from {{ ref("int_current_positions") }} as c
    left join known_positions as k on k.position_id = c.manager_position_id
    where c.manager_position_id is not null
        and (k.held_until is null or k.held_until <= c.snapshot_date)

    union all

    select 'reports_to_self', position_id, person_id, snapshot_date
    from {{ ref("int_current_positions") }}
    where manager_position_id = position_id

    union all

    select 'reporting_loop', c.position_id, c.person_id, c.snapshot_date
    from {{ ref("int_current_positions") }} as c
    inner join in_loops as l on l.position_id = c.position_id

    union all

    select 'unusual_email_domain', position_id, person_id, snapshot_date
    from {{ ref("int_current_positions") }}
    where has_unusual_email = 1
)

select distinct cast(problem as varchar(30)) as problem, position_id, person_id, snapshot_date
from problems
