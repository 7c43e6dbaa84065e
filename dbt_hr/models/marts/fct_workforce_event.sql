with assignments as (
    select
        a.person_id,
        a.employment_number,
        a.position_id,
        a.valid_from,
        a.valid_to,
        a.snapshot_date,
        a.promoted_on,
        {%- for column in job_columns() %}
        a.{{ column }},
        lag(a.{{ column }})
            over (partition by a.person_id, a.employment_number order by a.valid_from)
            as previous_{{ column }},
        {%- endfor %}
        e.start_date,
        e.start_type,
        e.start_snapshot_date,
        e.end_date,
        e.end_type,
        e.end_snapshot_date
    from {{ ref("int_assignments") }} as a
    inner join {{ ref("fct_employment") }} as e
        on e.person_id = a.person_id and e.employment_number = a.employment_number
),

-- Each event names its assignment by person_id and valid_from.
events as (
    select
        person_id,
        valid_from,
        start_type as event_type,
        start_date as event_date,
        start_snapshot_date as snapshot_date
    from assignments
    where valid_from = start_date

    union all

    select person_id, valid_from, end_type, end_date, end_snapshot_date
    from assignments
    where valid_to = end_date

    union all

    select person_id, valid_from, {{ word("move") }}, valid_from, snapshot_date
    from assignments
    where department_code <> previous_department_code
        or location_code <> previous_location_code
        or payroll_company_code <> previous_payroll_company_code

    union all

    select person_id, valid_from, {{ word("new_manager") }}, valid_from, snapshot_date
    from assignments
    where valid_from > start_date
        and {{ differs("manager_person_id", "previous_manager_person_id") }}

    union all

    select person_id, valid_from, {{ word("new_title") }}, valid_from, snapshot_date
    from assignments
    where valid_from > start_date and {{ differs("job_title", "previous_job_title") }}

    union all

    select person_id, valid_from, {{ word("promotion") }}, valid_from, snapshot_date
    from assignments
    where promoted_on is not null
)

select
    m.month_start,
    e.event_date,
    e.event_type,
    a.person_id,
    a.employment_number,
    a.position_id,
    -- An exit has no previous values, because it changes nothing about the job.
    {%- for column in job_columns() %}
    a.{{ column }},
    case when e.event_type not in ('separation', 'vanished') then a.previous_{{ column }} end
        as previous_{{ column }},
    {%- endfor %}
    e.snapshot_date
from events as e
inner join assignments as a on a.person_id = e.person_id and a.valid_from = e.valid_from
inner join {{ ref("int_months") }} as m on e.event_date between m.month_start and m.closing_day
