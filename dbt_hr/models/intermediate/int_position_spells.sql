-- Each state, with the snapshots that first showed its spell, its start and its end.
with states as (
    select
        position_id,
        spell_number,
        first_seen,
        last_seen,
        next_snapshot_date,
        hire_date,
        stated_start,
        starts_on_rehire,
        stated_end,
        is_undated,
        reason_code,
        row_number() over (partition by position_id, spell_number order by first_seen desc)
            as recency,
        min(first_seen) over (partition by position_id) as position_first_seen,
        min(first_seen) over (partition by position_id, spell_number) as spell_first_seen,
        min(first_seen) over (partition by position_id, spell_number, stated_start)
            as start_first_seen,
        min(first_seen) over (partition by position_id, spell_number, stated_end) as end_first_seen,
        min(first_seen) over (partition by position_id, spell_number, undated_run)
            as undated_first_seen,
        max(kept_termination) over (partition by position_id, spell_number) as kept_termination,
        max(case
            when starts_on_rehire = 0 and stated_start is not null and is_undated = 0 then 1 else 0
        end) over (partition by position_id, spell_number) as was_seen_on_hire_date,
        -- A blank Associate ID never replaces one that the position has had.
        coalesce(
            max(case when associate_id is not null then first_seen end)
                over (partition by position_id, spell_number),
            max(case when associate_id is not null then first_seen end)
                over (partition by position_id)
        ) as associate_id_seen_on
    from {{ ref("int_stated_spells") }}
),

-- The newest state of each spell wins, because a changed date is a correction.
newest_states as (
    select
        s.position_id,
        s.spell_number,
        {{ person_id("i.associate_id", "s.position_id") }} as person_id,
        s.spell_first_seen,
        s.last_seen,
        s.hire_date,
        s.stated_start,
        case
            -- A first Rehire Date with no exit to be seen continues the spell.
            when s.starts_on_rehire = 1 and s.was_seen_on_hire_date = 1
                and s.hire_date is not null
                and (s.kept_termination is null or s.kept_termination < s.hire_date)
                then s.hire_date
            else coalesce(s.stated_start, s.spell_first_seen)
        end as start_date,
        s.starts_on_rehire,
        s.start_first_seen,
        -- Without a Termination Date, the spell ends on the snapshot that first shows a leaver's
        -- status, or that first lacks the position.
        case
            when s.stated_end is not null then s.stated_end
            when s.is_undated = 1 then s.undated_first_seen
            else s.next_snapshot_date
        end as end_date,
        case
            when s.stated_end is not null then 'dated'
            when s.is_undated = 1 and s.undated_first_seen = s.position_first_seen
                then 'before_first_seen'
            when s.is_undated = 1 then 'undated'
            when s.next_snapshot_date is not null then 'vanished'
        end as exit_kind,
        case when s.stated_end is not null then s.end_first_seen end as end_first_seen,
        s.reason_code
    from states as s
    left join {{ ref("int_stated_spells") }} as i
        on i.position_id = s.position_id and i.first_seen = s.associate_id_seen_on
    where s.recency = 1
),

-- A Termination Date kept on a rehire's row ends the last spell that began before it. If no
-- snapshot showed such a spell, it gets the number 0. source_spell_number is the rehire's spell.
kept_terminations as (
    select
        k.position_id,
        k.spell_number as source_spell_number,
        k.first_seen,
        k.hire_date,
        k.kept_termination,
        k.reason_code,
        coalesce(max(e.spell_number), 0) as spell_number
    from {{ ref("int_stated_spells") }} as k
    left join newest_states as e
        on e.position_id = k.position_id
        and e.spell_number < k.spell_number
        and e.start_date <= k.kept_termination
    where k.kept_termination is not null
    group by
        k.position_id, k.spell_number, k.first_seen, k.hire_date, k.kept_termination, k.reason_code
),

kept_exits as (
    select
        position_id,
        spell_number,
        hire_date,
        kept_termination,
        coalesce(reason_code, max(reason_code) over (partition by position_id, spell_number))
            as reason_code,
        min(source_spell_number) over (partition by position_id, spell_number)
            as source_spell_number,
        min(first_seen) over (partition by position_id, spell_number, kept_termination)
            as first_seen,
        row_number() over (partition by position_id, spell_number order by first_seen desc)
            as recency
    from kept_terminations
),

spells as (
    select
        s.position_id,
        s.spell_number,
        s.spell_number as source_spell_number,
        s.person_id,
        s.spell_first_seen as first_seen,
        s.last_seen,
        s.start_date,
        case
            when s.stated_start is null then 'appeared'
            when s.starts_on_rehire = 1 and s.start_date = s.stated_start then 'rehire'
            else 'hire'
        end as start_type,
        case
            when s.start_date = s.stated_start then s.start_first_seen else s.spell_first_seen
        end as start_snapshot_date,
        coalesce(k.kept_termination, s.end_date) as end_date,
        case when k.kept_termination is not null then 'dated' else s.exit_kind end as exit_kind,
        case
            when k.kept_termination is null or k.kept_termination = s.end_date
                then coalesce(s.end_first_seen, s.end_date)
            else k.first_seen
        end as end_snapshot_date,
        -- The spell's own reason comes first, because a rehire's row may give a later exit's.
        case
            when s.exit_kind in ('dated', 'undated') then coalesce(s.reason_code, k.reason_code)
            else k.reason_code
        end as reason_code
    from newest_states as s
    left join kept_exits as k
        on k.position_id = s.position_id and k.spell_number = s.spell_number and k.recency = 1

    union all

    -- Spell 0 runs from the Hire Date to the kept Termination Date.
    select
        k.position_id,
        k.spell_number,
        k.source_spell_number,
        s.person_id,
        s.spell_first_seen,
        s.last_seen,
        case when s.hire_date <= k.kept_termination then s.hire_date else k.hire_date end,
        'hire',
        s.spell_first_seen,
        k.kept_termination,
        'dated',
        k.first_seen,
        k.reason_code
    from kept_exits as k
    inner join newest_states as s
        on s.position_id = k.position_id and s.spell_number = k.source_spell_number
    where k.spell_number = 0 and k.recency = 1 and k.hire_date <= k.kept_termination
)

select
    position_id,
    spell_number,
    source_spell_number,
    person_id,
    first_seen,
    last_seen,
    start_date,
    cast(start_type as varchar(20)) as start_type,
    start_snapshot_date,
    end_date,
    cast(exit_kind as varchar(20)) as exit_kind,
    end_snapshot_date,
    reason_code,
    cast(case
        when exit_kind = 'before_first_seen' or end_date <= start_date then 'no_show'
        -- A later spell that starts no later replaces this one, as when a rehire is taken back.
        when start_date >= min(start_date) over (
            partition by position_id order by spell_number desc
            rows between unbounded preceding and 1 preceding
        ) then 'superseded'
        else 'valid'
    end as varchar(20)) as spell_status
from spells
