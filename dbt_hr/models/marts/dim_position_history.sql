select
    position_id,
    spell_number,
    person_id,
    employment_number,
    valid_from,
    valid_to,
    department_code,
    location_code,
    payroll_company_code,
    job_title,
    manager_position_id,
    manager_person_id,
    position_status,
    held_since,
    first_snapshot_date,
    snapshot_date
from {{ ref("int_position_versions") }}
