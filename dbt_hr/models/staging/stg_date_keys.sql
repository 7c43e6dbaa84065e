with date_keys as (
    select
        DateAutoID as date_key,
        max(cast(TransactionDate as date)) as snapshot_date,
        count(distinct cast(TransactionDate as date)) as date_count
    from {{ star_table("DimDate") }} as d
    where DateAutoID is not null and TransactionDate is not null
    group by DateAutoID
),

keys_with_facts as (
    select DateAutoID as date_key, count(*) as fact_rows
    from {{ star_table("FactEmployee") }} as f
    group by DateAutoID
),

-- The dates that no longer need a shared key. Having a key of its own is not enough, because the
-- loader gives a date its key before its facts, and the old rows must count until those arrive.
replaced_dates as (
    select snapshot_date from {{ ref("stg_loads") }}

    union

    select k.snapshot_date
    from date_keys as k
    inner join keys_with_facts as f on f.date_key = k.date_key
    where k.date_count = 1
)

select k.date_key, k.snapshot_date, f.fact_rows
from date_keys as k
inner join keys_with_facts as f on f.date_key = k.date_key
left join replaced_dates as r on r.snapshot_date = k.snapshot_date
where k.date_count = 1 or r.snapshot_date is null
