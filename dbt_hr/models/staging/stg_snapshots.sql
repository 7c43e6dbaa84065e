with counted as (
    select k.snapshot_date, count(distinct {{ clean_text("f.PositionID") }}) as position_rows
    from {{ star_table("FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    group by k.snapshot_date
)

select
    c.snapshot_date,
    cast(row_number() over (order by c.snapshot_date) as integer) as snapshot_number,
    lag(c.snapshot_date) over (order by c.snapshot_date) as previous_snapshot_date,
    lead(c.snapshot_date) over (order by c.snapshot_date) as next_snapshot_date,
    cast(c.position_rows as integer) as position_rows,
    l.file_name,
    l.checksum,
    l.load_id
from counted as c
left join {{ ref("stg_loads") }} as l
    on l.snapshot_date = c.snapshot_date and l.checksum is not null
where c.position_rows > 0
