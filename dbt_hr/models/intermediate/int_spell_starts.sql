{%- set spell = "position_id, spell_number" %}

-- Each state, with the first of its snapshots that is on or after its start.
with states as (
    select
        p.position_id,
        p.spell_number,
        p.first_seen,
        p.last_seen,
        p.hire_date,
        p.stated_start,
        p.starts_on_rehire,
        p.start_date,
        p.stated_end,
        p.is_undated,
        {{ later("s.snapshot_date", "p.first_seen") }} as begun_on,
        max(p.kept_termination) over (partition by {{ spell }}) as kept_termination,
        max(case
            when p.starts_on_rehire = 0 and p.stated_start is not null and p.is_undated = 0 then 1
            else 0
        end) over (partition by {{ spell }}) as was_seen_on_hire_date
    from {{ ref("int_spell_states") }} as p
    left join {{ ref("stg_snapshots") }} as s
        on s.previous_snapshot_date < p.start_date and p.start_date <= s.snapshot_date
),

-- The start that each state gives its spell. A first Rehire Date with no exit to be seen
-- continues the spell from the Hire Date.
given_starts as (
    select
        {{ spell }},
        first_seen,
        stated_start,
        starts_on_rehire,
        case
            when starts_on_rehire = 1 and was_seen_on_hire_date = 1
                and (kept_termination is null or kept_termination < hire_date)
                then coalesce(hire_date, start_date)
            else start_date
        end as start_date,
        case
            when is_undated = 0 and start_date <= last_seen
                and {{ is_employed("start_date", "stated_end", "begun_on") }}
                then begun_on
        end as shown_employed_on
    from states
),

with_later_starts as (
    select
        {{ spell }},
        first_seen,
        stated_start,
        starts_on_rehire,
        start_date,
        min(first_seen) over (partition by {{ spell }}, start_date) as start_first_seen,
        min(shown_employed_on) over (partition by {{ spell }}, start_date) as first_shown_employed,
        lead(start_date) over (partition by {{ spell }} order by first_seen) as next_start,
        first_value(start_date) over (
            partition by {{ spell }} order by first_seen desc
            rows between unbounded preceding and current row
        ) as newest_start,
        max(first_seen) over (partition by {{ spell }}) as newest_first_seen
    from given_starts
),

-- The newest start wins, as a correction. But the start before a renewal stays, unless the newest
-- state has taken the renewal back.
ranked as (
    select
        {{ spell }},
        stated_start,
        starts_on_rehire,
        start_date,
        start_first_seen,
        first_shown_employed,
        newest_first_seen,
        row_number() over (
            partition by {{ spell }}
            order by
                case
                    when {{ is_renewal("start_date", "first_shown_employed", "next_start") }}
                        and {{ is_renewal("start_date", "first_shown_employed", "newest_start") }}
                        then 1
                    when next_start is null then 2
                    else 3
                end,
                first_seen
        ) as start_rank
    from with_later_starts
)

-- The flags go by the newest row as it is written, so that they clear once ADP is mended.
select
    r.position_id,
    r.spell_number,
    r.start_date,
    cast(case
        when r.stated_start is null then 'appeared'
        when r.starts_on_rehire = 1 and r.start_date = r.stated_start then 'rehire'
        else 'hire'
    end as varchar(20)) as start_type,
    r.start_first_seen as start_snapshot_date,
    case when r.stated_start is null and n.stated_start is null then 1 else 0 end as lacks_start,
    case
        when {{ is_renewal("r.start_date", "r.first_shown_employed", "n.stated_start") }} then 1
        else 0
    end as has_moved_start
from ranked as r
inner join {{ ref("int_stated_spells") }} as n
    on n.position_id = r.position_id and n.first_seen = r.newest_first_seen
where r.start_rank = 1
