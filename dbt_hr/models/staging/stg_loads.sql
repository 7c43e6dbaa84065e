with ranked as (
    select
        cast(SnapshotDate as date) as snapshot_date,
        cast(LoadID as integer) as load_id,
        {{ clean_text("FileName") }} as file_name,
        {{ clean_text("Checksum") }} as checksum,
        {{ clean_text("RunID") }} as run_id,
        row_number() over (partition by SnapshotDate order by LoadID desc) as recency
    from {{ star_table("LoadLog") }} as l
)

select snapshot_date, load_id, file_name, checksum, run_id
from ranked
where recency = 1
