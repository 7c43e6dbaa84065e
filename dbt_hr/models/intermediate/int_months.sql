with snapshots as (
    select min(snapshot_date) as first_date, max(snapshot_date) as newest_date
    from {{ ref("stg_snapshots") }}
),

-- Figures begin with the first snapshot's earliest leaver, because it cannot show who left before.
date_range as (
    select s.first_date, s.newest_date, coalesce(min(p.stated_end), s.first_date) as earliest_date
    from snapshots as s
    left join {{ ref("int_stated_spells") }} as p
        on p.first_seen = s.first_date
        and p.stated_start < p.stated_end
        and p.stated_end < s.first_date
    group by s.first_date, s.newest_date
),

digits as (
    {% for digit in range(16) -%}
    select {{ digit }} as digit{{ " union all" if not loop.last }}
    {% endfor %}
),

-- 4,096 months from 1900, made by cross joins because Fabric has no recursive queries.
month_numbers as (
    select
        cast('1900-01-01' as date) as origin,
        a.digit + 16 * b.digit + 256 * c.digit as month_number,
        a.digit + 16 * b.digit + 256 * c.digit + 1 as next_month_number
    from digits as a
    cross join digits as b
    cross join digits as c
),

month_starts as (
    select
        {{ add_to_date("month", "month_number", "origin") }} as month_start,
        {{ add_to_date("month", "next_month_number", "origin") }} as next_month_start
    from month_numbers
),

calendar as (
    select month_start, {{ add_to_date("day", -1, "next_month_start") }} as month_end
    from month_starts
),

months as (
    select
        c.month_start,
        c.month_end,
        {{ earlier("c.month_end", "r.newest_date") }} as closing_day,
        r.first_date,
        r.newest_date
    from calendar as c
    cross join date_range as r
    where c.month_end >= r.earliest_date and c.month_start <= r.newest_date
)

-- A month is first reported by the first snapshot on or after its last day. A month that ended
-- before the first snapshot has no such report.
select
    m.month_start,
    m.month_end,
    {{ add_to_date("day", -1, "m.month_start") }} as opening_day,
    m.closing_day,
    {{ add_to_date("day", 1, "m.closing_day") }} as day_after_closing,
    {{ days_from("m.month_start", "m.closing_day") }} + 1 as day_count,
    m.first_date as first_snapshot_date,
    m.newest_date as newest_snapshot_date,
    s.snapshot_date as reporting_snapshot_date
from months as m
left join {{ ref("stg_snapshots") }} as s
    on s.snapshot_date >= m.month_end
    and coalesce(s.previous_snapshot_date, {{ add_to_date("day", -1, "m.first_date") }})
        < m.month_end
