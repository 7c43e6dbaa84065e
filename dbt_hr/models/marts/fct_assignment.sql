select
    person_id,
    employment_number,
    valid_from,
    valid_to,
    position_id,
    {{ job_columns() | join(",\n    ") }},
    snapshot_date,
    {{ detail_columns() | join(",\n    ") }},
    fte
from {{ ref("int_assignments") }}
