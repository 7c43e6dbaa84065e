with reported_rows as (
    select
        m.month_start,
        m.month_end,
        {{ person_id("p.associate_id", "p.position_id") }} as person_id,
        p.position_id,
        p.hire_date,
        coalesce(p.stated_start, s.change_date) as start_date,
        p.stated_end,
        p.kept_termination,
        p.is_undated
    from {{ ref("int_months") }} as m
    inner join {{ ref("int_snapshots") }} as s on s.snapshot_date = m.reporting_snapshot_date
    inner join {{ ref("int_stated_spells") }} as p
        on m.reporting_snapshot_date between p.first_seen and p.last_seen
    where p.is_counted = 1
),

-- A row states its own spell, and an earlier one if it kept a Termination Date.
spells as (
    select month_start, month_end, person_id, position_id, start_date, stated_end as end_date
    from reported_rows
    where is_undated = 0 and (stated_end is null or stated_end > start_date)

    union all

    select month_start, month_end, person_id, position_id, hire_date, kept_termination
    from reported_rows
    where kept_termination > hire_date
),

people as (
    select
        month_start,
        person_id,
        min(case when {{ is_employed("start_date", "end_date", "month_end") }} then position_id end)
            as live_position_id,
        min(case when start_date > month_end then position_id end) as next_position_id,
        max(case when end_date <= month_end then end_date end) as last_end,
        min(case when start_date > month_end then start_date end) as next_start
    from spells
    group by month_start, person_id
)

-- Someone in a short gap at the month's end counts too, because a transfer is no exit.
select month_start, person_id, coalesce(live_position_id, next_position_id) as position_id
from people
where live_position_id is not null or {{ is_short_gap("last_end", "next_start") }}
