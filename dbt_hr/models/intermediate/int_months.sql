with digits as ({{ select_numbers(range(16), "digit") }}),

-- 4,096 months from 1900, made by cross joins because Fabric has no recursive queries.
month_numbers as (
    select
        {{ start_of_time() }} as origin,
        a.digit + 16 * b.digit + 256 * c.digit as month_number,
        a.digit + 16 * b.digit + 256 * c.digit + 1 as next_month_number
    from digits as a
    cross join digits as b
    cross join digits as c
),

month_starts as (
    select
        {{ add_to_date("month", "month_number", "origin") }} as month_start,
        -- Counted from the start of the fiscal year that ends in 1900.
        month_number + {{ (13 - setting("fiscal_year_start_month")) % 12 }} as fiscal_number,
        {{ add_to_date("month", "next_month_number", "origin") }} as next_month_start
    from month_numbers
),

calendar as (
    select
        month_start,
        {{ add_to_date("day", -1, "next_month_start") }} as month_end,
        cast(1900 + floor(fiscal_number / 12.0) as integer) as fiscal_year,
        cast(1 + fiscal_number - 12 * floor(fiscal_number / 12.0) as integer) as fiscal_month
    from month_starts
),

-- Figures begin with the first snapshot's earliest leaver, because it cannot show who left before.
months as (
    select
        c.month_start,
        c.month_end,
        c.fiscal_year,
        c.fiscal_month,
        {{ weekday_on_or_before("c.month_end") }} as last_weekday,
        {{ later("b.counted_since", "c.month_start") }} as first_counted_day,
        -- Without leavers in the first snapshot, exits show only as the differences from it.
        case
            when b.earliest_exit_date is not null then 1
            when b.first_snapshot_date <= c.month_start
                and b.first_snapshot_date < b.newest_snapshot_date
                then 1
            else 0
        end as exits_known,
        b.first_snapshot_date,
        b.newest_snapshot_date
    from calendar as c
    cross join {{ ref("int_history_bounds") }} as b
    where c.month_end >= coalesce(b.earliest_exit_date, b.first_snapshot_date)
        and c.month_start <= b.newest_snapshot_date
),

-- A snapshot from a month's last weekday on closes it. The latest one up to its last day reports
-- it first, or else the first one after. A month that ended before the first snapshot has none.
closings as (
    select
        m.month_start,
        case
            when m.last_weekday <= m.newest_snapshot_date then m.month_end
            else m.newest_snapshot_date
        end as closing_day,
        coalesce(
            max(case when s.snapshot_date <= m.month_end then s.snapshot_date end),
            min(s.snapshot_date)
        ) as snapshot_date
    from months as m
    left join {{ ref("stg_snapshots") }} as s
        on s.snapshot_date >= m.last_weekday and m.month_end >= m.first_snapshot_date
    group by m.month_start, m.month_end, m.last_weekday, m.newest_snapshot_date
),

spans_with_starts as (
    select distinct first_seen, last_seen
    from {{ ref("int_stated_spells") }}
    where stated_start is not null
),

-- A snapshot without any start date cannot show who was employed on an earlier day.
reports as (
    select distinct c.month_start, c.snapshot_date
    from closings as c
    inner join {{ ref("int_snapshots") }} as s on s.snapshot_date = c.snapshot_date
    left join spans_with_starts as p on c.snapshot_date between p.first_seen and p.last_seen
    where s.change_date <= c.closing_day or p.first_seen is not null
)

select
    m.month_start,
    m.month_end,
    m.fiscal_year,
    cast(floor((m.fiscal_month + 2) / 3.0) as integer) as fiscal_quarter,
    m.fiscal_month,
    {{ add_to_date("day", -1, "m.month_start") }} as opening_day,
    m.first_counted_day,
    c.closing_day,
    {{ add_to_date("day", 1, "c.closing_day") }} as day_after_closing,
    {{ days_from("m.first_counted_day", "c.closing_day") }} + 1 as day_count,
    m.exits_known,
    m.first_snapshot_date,
    m.newest_snapshot_date,
    r.snapshot_date as reporting_snapshot_date
from months as m
inner join closings as c on c.month_start = m.month_start
left join reports as r on r.month_start = m.month_start
