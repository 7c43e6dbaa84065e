select
    person_id,
    employment_number,
    start_date,
    start_type,
    start_snapshot_date,
    service_start_date,
    end_date,
    end_type,
    end_snapshot_date,
    reason_code,
    reason_class
from {{ ref("int_employments") }}
