with stretches as (
    select a.*, 1 as is_main from {{ ref("int_assignments") }} as a
),

{{ select_person_months(restricted=false) }}
