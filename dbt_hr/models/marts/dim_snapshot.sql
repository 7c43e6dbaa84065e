with flows as (
    select first_seen as snapshot_date, 1 as positions from {{ ref("stg_position_states") }}
    union all
    select next_snapshot_date, -1 from {{ ref("stg_position_states") }}
),

net_flows as (
    select snapshot_date, sum(positions) as positions from flows group by snapshot_date
)

select
    s.snapshot_date,
    s.snapshot_number,
    s.previous_snapshot_date,
    s.next_snapshot_date,
    cast(sum(f.positions) over (
        order by s.snapshot_date rows between unbounded preceding and current row
    ) as integer) as position_rows,
    s.file_name,
    s.checksum,
    s.load_id
from {{ ref("stg_snapshots") }} as s
left join net_flows as f on f.snapshot_date = s.snapshot_date
