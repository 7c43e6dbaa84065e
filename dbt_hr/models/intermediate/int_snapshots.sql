with month_starts as (
    select
        snapshot_date,
        previous_snapshot_date,
        cast({{ dbt.date_trunc("month", "snapshot_date") }} as date) as month_start
    from {{ ref("stg_snapshots") }}
),

months_before as (
    select
        snapshot_date,
        previous_snapshot_date,
        {{ add_to_date("day", -1, "month_start") }} as month_end
    from month_starts
)

-- A snapshot of a month's first three days stands for the end of the month before, unless an
-- earlier snapshot closed that month.
select
    snapshot_date,
    case
        when {{ days_from("month_end", "snapshot_date") }} <= 3
            and previous_snapshot_date < {{ weekday_on_or_before("month_end") }}
            then month_end
        else snapshot_date
    end as change_date
from months_before
