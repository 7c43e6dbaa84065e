with counted_now as (
    select m.month_start, m.month_end, m.reporting_snapshot_date, a.person_id, a.position_id
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_assignment") }} as a
        on {{ is_employed("a.valid_from", "a.valid_to", "m.month_end") }}
    where m.reporting_snapshot_date is not null
),

added as (
    select n.month_start, n.month_end, n.reporting_snapshot_date, n.person_id, n.position_id
    from counted_now as n
    left join {{ ref("int_first_reported") }} as f
        on f.month_start = n.month_start and f.person_id = n.person_id
    where f.person_id is null
),

-- For someone who counts only now, the cause lies in what the reporting snapshot said of their
-- position.
added_with_cause as (
    select
        a.month_start,
        a.reporting_snapshot_date,
        a.person_id,
        a.position_id,
        case
            when min(h.first_snapshot_date) is null then 'gap_closed'
            when min(h.first_snapshot_date) > a.reporting_snapshot_date then 'late_hire'
            when p.position_id is null then 'missing_from_snapshot'
            when s.person_id <> a.person_id then 'position_reused'
            when {{ person_id("p.associate_id", "p.position_id") }} <> a.person_id
                then 'id_changed'
            when p.is_counted = 0 then 'category_changed'
            when p.is_undated = 1 then 'undated_termination'
            when p.stated_end <= a.month_end then 'rescinded_termination'
            when p.stated_start is null then 'no_start_date'
            when b.has_moved_start = 1 then 'start_moved'
            else 'start_corrected'
        end as cause
    from added as a
    left join {{ ref("dim_position_history") }} as h
        on h.position_id = a.position_id
        and h.person_id = a.person_id
        and {{ is_employed("h.valid_from", "h.valid_to", "a.month_end") }}
    left join {{ ref("int_stated_spells") }} as p
        on p.position_id = a.position_id
        and a.reporting_snapshot_date between p.first_seen and p.last_seen
    left join {{ ref("int_spell_states") }} as s
        on s.position_id = p.position_id and s.first_seen = p.first_seen
    left join {{ ref("int_spell_starts") }} as b
        on b.position_id = s.position_id and b.spell_number = s.spell_number
    group by
        a.month_start, a.month_end, a.reporting_snapshot_date, a.person_id, a.position_id,
        p.position_id, p.associate_id, p.is_counted, p.is_undated, p.stated_start, p.stated_end,
        s.person_id, b.has_moved_start
),

-- For someone who counted only then, the cause lies in what has since become of their spell.
removed_with_cause as (
    select
        f.month_start,
        m.reporting_snapshot_date,
        f.person_id,
        f.position_id,
        case
            when s.person_id <> f.person_id then 'id_changed'
            when s.spell_status = 'no_show' then 'no_show'
            when s.end_date <= m.month_end then 'late_termination'
            when s.spell_status = 'valid' and s.start_date <= m.month_end and c.position_id is null
                then 'category_changed'
            when s.spell_status = 'valid' and s.start_type <> 'appeared'
                and s.start_date <= m.month_end
                then 'appeared_later'
            else 'start_corrected'
        end as cause
    from {{ ref("int_first_reported") }} as f
    inner join {{ ref("int_months") }} as m on m.month_start = f.month_start
    inner join {{ ref("int_position_spells") }} as s
        on s.position_id = f.position_id
        and s.spell_number > 0
        and m.reporting_snapshot_date between s.first_seen and s.last_seen
    left join {{ ref("int_counted_spells") }} as c
        on c.position_id = s.position_id
        and c.spell_number = s.spell_number
        and {{ is_employed("c.start_date", "c.end_date", "m.month_end") }}
    left join counted_now as n on n.month_start = f.month_start and n.person_id = f.person_id
    where n.person_id is null
)

select
    month_start,
    person_id,
    position_id,
    1 as headcount_change,
    cast(cause as varchar(30)) as cause,
    reporting_snapshot_date
from added_with_cause

union all

select
    month_start,
    person_id,
    position_id,
    -1 as headcount_change,
    cast(cause as varchar(30)) as cause,
    reporting_snapshot_date
from removed_with_cause
