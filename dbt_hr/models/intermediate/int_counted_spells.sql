{%- set spell = "position_id, spell_number" %}

with states as (
    select
        {{ spell }},
        first_seen,
        is_counted,
        lag(is_counted) over (partition by {{ spell }} order by first_seen) as was_counted,
        max(last_seen) over (partition by {{ spell }}) as last_seen,
        max(case when is_primary = 1 then last_seen end) over (partition by {{ spell }})
            as last_primary_on
    from {{ ref("int_job_states") }}
),

-- A spell enters or leaves the population on the first snapshot that shows the new category.
crossings as (
    select
        {{ spell }},
        is_counted,
        last_seen,
        last_primary_on,
        case when was_counted is not null then first_seen end as crossed_on,
        lead(first_seen) over (partition by {{ spell }} order by first_seen) as next_crossing
    from states
    where was_counted is null or was_counted <> is_counted
),

spell_mapping as (
    select distinct {{ spell }}, original_number from {{ ref("int_job_states") }}
),

parts as (
    select
        s.position_id,
        s.spell_number,
        c.spell_number as states_spell_number,
        s.person_id,
        c.is_counted,
        s.first_seen,
        c.last_seen,
        c.last_primary_on,
        {{ later("c.crossed_on", "s.start_date") }} as start_date,
        case when c.crossed_on > s.start_date then {{ word("hire") }} else s.start_type end
            as start_type,
        case when c.crossed_on > s.start_date then c.crossed_on else s.start_snapshot_date end
            as start_snapshot_date,
        case
            when c.next_crossing < coalesce(s.end_date, {{ end_of_time() }}) then c.next_crossing
        end as converted_on,
        s.end_date,
        s.exit_kind,
        s.end_snapshot_date,
        s.reason_code
    from {{ ref("int_position_spells") }} as s
    inner join spell_mapping as m
        on m.position_id = s.position_id and m.original_number = s.source_spell_number
    inner join crossings as c on c.position_id = s.position_id and c.spell_number = m.spell_number
    where s.spell_status = 'valid'
),

-- A new position may bring along the start of an earlier one that did not count. It then counts
-- from that one's exit or, while none is in sight, from its own first snapshot.
carried_starts as (
    select
        p.position_id,
        p.spell_number,
        max(case
            when {{ days_from("p.first_seen", "coalesce(x.converted_on, x.end_date)") }}
                <= {{ setting("late_entry_days") }}
                then coalesce(x.converted_on, x.end_date)
            when p.start_date <= x.start_date
                or {{ days_from("p.start_date", "s.previous_snapshot_date") }}
                    > {{ setting("late_entry_days") }}
                then p.first_seen
        end) as counts_from
    from parts as p
    inner join {{ ref("stg_snapshots") }} as s on s.snapshot_date = p.first_seen
    inner join parts as x on x.person_id = p.person_id and x.position_id <> p.position_id
    where p.is_counted = 1
        and x.is_counted = 0
        and x.start_date < coalesce(x.converted_on, x.end_date, {{ end_of_time() }})
        and (
            (x.first_seen < p.first_seen and x.start_snapshot_date <= p.first_seen
                and (p.start_date <= s.previous_snapshot_date or p.start_date <= x.start_date))
            or (x.first_seen = p.first_seen and x.start_date = p.start_date
                and x.end_date <= p.first_seen)
        )
    group by p.position_id, p.spell_number
),

-- The voluntary flag of an exit is on the newest row that shows that exit and has a flag.
flags as (
    select
        s.position_id,
        s.spell_number,
        p.is_voluntary,
        row_number() over (partition by s.position_id, s.spell_number order by p.first_seen desc)
            as recency
    from {{ ref("int_position_spells") }} as s
    inner join {{ ref("stg_position_states") }} as p on p.position_id = s.position_id
    where p.is_voluntary is not null
        and (
            (s.exit_kind = 'dated' and p.termination_date = s.end_date)
            or (s.exit_kind in ('dated', 'undated') and s.spell_number > 0
                and p.has_leaver_status = 1
                and p.first_seen between s.end_snapshot_date and s.last_seen)
        )
),

counted as (
    select
        p.position_id,
        p.spell_number,
        p.states_spell_number,
        p.person_id,
        p.first_seen,
        p.last_seen,
        p.last_primary_on,
        {{ later("c.counts_from", "p.start_date") }} as start_date,
        case when c.counts_from > p.start_date then {{ word("hire") }} else p.start_type end
            as start_type,
        case when c.counts_from > p.start_date then p.first_seen else p.start_snapshot_date end
            as start_snapshot_date,
        coalesce(p.converted_on, p.end_date) as end_date,
        case when p.converted_on is null then p.exit_kind else {{ word("converted") }} end
            as exit_kind,
        coalesce(p.converted_on, p.end_snapshot_date) as end_snapshot_date,
        case when p.converted_on is null then p.reason_code end as reason_code,
        case when p.converted_on is null then f.is_voluntary end as is_voluntary
    from parts as p
    left join carried_starts as c
        on c.position_id = p.position_id and c.spell_number = p.spell_number
    left join flags as f
        on f.position_id = p.position_id and f.spell_number = p.spell_number and f.recency = 1
    where p.is_counted = 1
)

select
    {{ spell }},
    states_spell_number,
    person_id,
    first_seen,
    last_seen,
    last_primary_on,
    start_date,
    start_type,
    start_snapshot_date,
    end_date,
    exit_kind,
    end_snapshot_date,
    reason_code,
    is_voluntary
from counted
where start_date < coalesce(end_date, {{ end_of_time() }})
