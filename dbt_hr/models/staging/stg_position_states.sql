{%- set followed = [
    "associate_id", "hire_date", "rehire_date", "termination_date", "status_text",
    "department_key", "location_key", "reason_key", "payroll_company_code", "job_title",
    "manager_position_id",
] | join(", ") %}
{#- The old script stored a status as written: "T", "Terminated" or "T - Terminated", in any case. #}
{%- set statuses = {
    "active": [], "leave": ["leaveofabsence", "onleave"], "terminated": [], "retired": [],
    "deceased": [],
} %}

with facts as (
    select
        s.snapshot_number,
        k.date_key,
        {{ clean_text("f.PositionID") }} as position_id,
        {{ clean_text("f.AssociateID") }} as associate_id,
        -- SQL Server stores a blank date as 1900-01-01, and some systems write "never" as 9999.
        {%- for column, name in [
            ("HireDate", "hire_date"),
            ("RehireDate", "rehire_date"),
            ("TerminationDate", "termination_date"),
        ] %}
        case
            when cast(f.{{ column }} as date)
                between cast('1900-01-02' as date) and cast('9998-12-31' as date)
                then cast(f.{{ column }} as date)
        end as {{ name }},
        {%- endfor %}
        {{ clean_text("replace(lower(f.PositionStatus), ' ', '')") }} as status_text,
        f.DepartmentAutoID as department_key,
        f.LocationAutoID as location_key,
        f.TerminationReasonAutoID as reason_key,
        {{ clean_text("f.PayrollCompanyCode") }} as payroll_company_code,
        {{ clean_text("f.JobTitleDescription") }} as job_title,
        {{ clean_text("f.ManagerPositionID") }} as manager_position_id
    from {{ source("star", "FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    inner join {{ ref("stg_snapshots") }} as s on s.snapshot_date = k.snapshot_date
),

-- Of a repeated position, the row under the later key counts, and then one that is not terminated.
ranked as (
    select
        snapshot_number,
        position_id,
        {{ followed }},
        row_number() over (
            partition by snapshot_number, position_id
            order by date_key desc, {{ one_if("termination_date is not null") }}, {{ followed }}
        ) as choice
    from facts
    where position_id is not null
),

-- Snapshots in a row that say the same of a position get the same run_key.
runs as (
    select
        snapshot_number,
        position_id,
        {{ followed }},
        snapshot_number - row_number() over (
            partition by position_id, {{ followed }} order by snapshot_number
        ) as run_key
    from ranked
    where choice = 1
),

collapsed as (
    select
        position_id,
        {{ followed }},
        min(snapshot_number) as first_number,
        max(snapshot_number) as last_number
    from runs
    group by position_id, {{ followed }}, run_key
)

select
    c.position_id,
    opened.snapshot_date as first_seen,
    closed.snapshot_date as last_seen,
    closed.next_snapshot_date,
    c.associate_id,
    c.hire_date,
    c.rehire_date,
    c.termination_date,
    cast(case
        {%- for status, spellings in statuses.items() %}
        when c.status_text = '{{ status[0] }}'
            {%- for spelling in [status] + spellings %}
            or c.status_text = '{{ spelling }}' or c.status_text like '{{ status[0] }}_{{ spelling }}'
            {%- endfor %}
            then '{{ status }}'
        {%- endfor %}
        when c.status_text is null then 'blank'
        else 'unknown'
    end as varchar(20)) as position_status,
    coalesce(d.member_code, 'UNDF') as department_code,
    coalesce(l.member_code, 'UNDF') as location_code,
    coalesce(c.payroll_company_code, 'UNDF') as payroll_company_code,
    c.job_title,
    c.manager_position_id,
    r.member_code as reason_code
from collapsed as c
inner join {{ ref("stg_snapshots") }} as opened on opened.snapshot_number = c.first_number
inner join {{ ref("stg_snapshots") }} as closed on closed.snapshot_number = c.last_number
left join {{ ref("stg_members") }} as d
    on d.member_type = 'department' and d.member_key = c.department_key
left join {{ ref("stg_members") }} as l
    on l.member_type = 'location' and l.member_key = c.location_key
left join {{ ref("stg_members") }} as r
    on r.member_type = 'termination_reason' and r.member_key = c.reason_key
