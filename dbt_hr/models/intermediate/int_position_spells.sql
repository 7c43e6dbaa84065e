-- Each state, with the snapshots that first showed its holder, its spell and its end.
with states as (
    select
        position_id,
        holder_number,
        spell_number,
        person_id,
        last_seen,
        next_snapshot_date,
        hire_date,
        stated_end,
        is_undated,
        reason_code,
        row_number() over (partition by position_id, spell_number order by first_seen desc)
            as recency,
        min(first_seen) over (partition by position_id, holder_number) as holder_first_seen,
        min(first_seen) over (partition by position_id, spell_number) as spell_first_seen,
        min(first_seen) over (partition by position_id, spell_number, stated_end) as end_first_seen,
        min(first_seen) over (partition by position_id, spell_number, undated_run)
            as undated_first_seen
    from {{ ref("int_spell_states") }}
),

-- The newest state gives each spell its end, because a changed date is a correction.
newest_states as (
    select
        s.position_id,
        s.holder_number,
        s.spell_number,
        s.person_id,
        s.spell_first_seen,
        s.last_seen,
        s.hire_date,
        b.start_date,
        b.start_type,
        b.start_snapshot_date,
        -- Without a Termination Date, the spell ends with the snapshot that first shows a leaver's
        -- status, or that first lacks the holder.
        case
            when s.stated_end is not null then s.stated_end
            when s.is_undated = 1 then s.undated_first_seen
            else n.change_date
        end as end_date,
        case
            when s.stated_end is not null then 'dated'
            when s.is_undated = 1 and s.undated_first_seen = s.holder_first_seen
                then 'before_first_seen'
            when s.is_undated = 1 then 'undated'
            when s.next_snapshot_date is not null then 'vanished'
        end as exit_kind,
        case
            when s.stated_end is not null then s.end_first_seen
            when s.is_undated = 1 then s.undated_first_seen
            else s.next_snapshot_date
        end as end_snapshot_date,
        s.reason_code
    from states as s
    inner join {{ ref("int_spell_starts") }} as b
        on b.position_id = s.position_id and b.spell_number = s.spell_number
    left join {{ ref("int_snapshots") }} as n on n.snapshot_date = s.next_snapshot_date
    where s.recency = 1
),

-- A Termination Date kept on a rehire's row ends the last spell that began before it. If no
-- snapshot showed such a spell, it gets the number 0. source_spell_number is the rehire's spell.
-- A new holder's date that follows a Hire Date of their own says nothing about the last holder.
kept_terminations as (
    select
        k.position_id,
        k.spell_number as source_spell_number,
        k.first_seen,
        k.hire_date,
        k.kept_termination,
        k.reason_code,
        coalesce(max(e.spell_number), 0) as spell_number
    from {{ ref("int_spell_states") }} as k
    left join newest_states as e
        on e.position_id = k.position_id
        and e.spell_number < k.spell_number
        and e.start_date <= k.kept_termination
        and (
            e.holder_number = k.holder_number
            or e.hire_date = k.hire_date
            or k.kept_termination < k.hire_date
        )
    where k.kept_termination is not null
    group by
        k.position_id, k.holder_number, k.spell_number, k.first_seen, k.hire_date,
        k.kept_termination, k.reason_code
    having k.holder_number = 1 or max(e.spell_number) is not null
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
        s.start_type,
        s.start_snapshot_date,
        coalesce(k.kept_termination, s.end_date) as end_date,
        case when k.kept_termination is not null then {{ word("dated") }} else s.exit_kind end
            as exit_kind,
        case
            when k.kept_termination is null or k.kept_termination = s.end_date
                then s.end_snapshot_date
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
        {{ word("hire") }},
        s.spell_first_seen,
        k.kept_termination,
        {{ word("dated") }},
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
        -- The person's later spell replaces this one if it starts no later, as when a rehire is
        -- taken back.
        when start_date >= min(start_date) over (
            partition by position_id, person_id order by spell_number desc
            rows between unbounded preceding and 1 preceding
        ) then 'superseded'
        else 'valid'
    end as varchar(20)) as spell_status
from spells
