select
    snapshot_date,
    snapshot_number,
    previous_snapshot_date,
    next_snapshot_date,
    position_rows,
    file_name,
    checksum,
    load_id
from {{ ref("stg_snapshots") }}
