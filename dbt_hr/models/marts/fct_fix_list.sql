-- A position is in a loop if it has a manager at the furthest level above it, and a report at the
-- furthest level below.
with longest_lines as (
    select position_id, manager_position_id
    from {{ ref("int_reporting_lines") }}
    where levels_up = {{ furthest_level() }}
),

in_loops as (
    select position_id
    from longest_lines
    where position_id in (select manager_position_id from longest_lines)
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
    select
        {{ word("vanished") }} as problem,
        a.position_id,
        e.person_id,
        e.end_snapshot_date as snapshot_date
    from {{ ref("fct_employment") }} as e
    inner join {{ ref("fct_assignment") }} as a
        on a.person_id = e.person_id and a.valid_to = e.end_date
    cross join listed_leavers as l
    where e.end_type = 'vanished' and l.positions > 0

    union all

    select {{ word("undated_termination") }}, position_id, person_id, end_snapshot_date
    from {{ ref("int_position_spells") }}
    where exit_kind in ('undated', 'before_first_seen') and spell_status <> 'superseded'

    union all

    select
        case
            when b.lacks_start = 1 then {{ word("no_start_date") }}
            else {{ word("start_moved") }}
        end,
        s.position_id,
        s.person_id,
        case when b.lacks_start = 1 then s.first_seen else s.last_seen end
    from {{ ref("int_position_spells") }} as s
    inner join {{ ref("int_spell_starts") }} as b
        on b.position_id = s.position_id and b.spell_number = s.spell_number
    where b.lacks_start = 1 or (b.has_moved_start = 1 and s.spell_status = 'valid')

    union all

    select {{ word("unknown_status") }}, p.position_id, s.person_id, p.last_seen
    from {{ ref("int_stated_spells") }} as p
    inner join {{ ref("int_position_spells") }} as s
        on s.position_id = p.position_id and s.last_seen = p.last_seen
    cross join given_statuses as t
    where p.next_snapshot_date is null
        and (p.position_status = 'unknown' or (p.position_status = 'blank' and t.positions > 0))

    union all

    select
        case
            when k.position_id is null then {{ word("manager_missing") }}
            else {{ word("manager_left") }}
        end,
        c.position_id,
        c.person_id,
        c.snapshot_date
    from {{ ref("int_current_positions") }} as c
    left join known_positions as k on k.position_id = c.manager_position_id
    where c.manager_position_id is not null
        and (k.held_until is null or k.held_until <= c.snapshot_date)

    union all

    select {{ word("reports_to_self") }}, position_id, person_id, snapshot_date
    from {{ ref("int_current_positions") }}
    where manager_position_id = position_id

    union all

    select {{ word("reporting_loop") }}, c.position_id, c.person_id, c.snapshot_date
    from {{ ref("int_current_positions") }} as c
    inner join in_loops as l on l.position_id = c.position_id

    union all

    select {{ word("unusual_email_domain") }}, position_id, person_id, snapshot_date
    from {{ ref("int_current_positions") }}
    where has_unusual_email = 1
)

select distinct problem, position_id, person_id, snapshot_date
from problems
