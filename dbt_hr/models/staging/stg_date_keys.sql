-- LoadLog is read before all else, so that a load during the build shows the marts as stale.
-- depends_on: {{ ref("stg_loads") }}

with dates_by_key as (
    select
        DateAutoID as date_key,
        max(cast(TransactionDate as date)) as snapshot_date,
        count(distinct cast(TransactionDate as date)) as date_count
    from {{ source("star", "DimDate") }}
    where TransactionDate is not null
    group by DateAutoID
),

compared as (
    select
        date_key,
        snapshot_date,
        date_count,
        min(date_count) over (partition by snapshot_date) as fewest_dates
    from dates_by_key
)

select date_key, snapshot_date
from compared
where date_count = 1 or fewest_dates > 1
