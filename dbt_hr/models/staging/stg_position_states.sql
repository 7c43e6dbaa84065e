{%- set state_columns = [
    "associate_id", "hire_date", "rehire_date", "termination_date", "status_text",
    "department_key", "location_key", "reason_key", "payroll_company_code", "job_title",
    "manager_position_id",
] | join(", ") %}

with facts as (
    select
        s.snapshot_number,
        k.date_key,
        {{ clean_text("f.PositionID") }} as position_id,
        {{ clean_text("f.AssociateID") }} as associate_id,
        -- Placeholder dates become null: SQL Server stores a blank as 1900, and 9999 means "never".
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
        replace(lower({{ clean_text("f.PositionStatus") }}), ' ', '') as status_text,
        f.DepartmentAutoID as department_key,
        f.LocationAutoID as location_key,
        f.TerminationReasonAutoID as reason_key,
        {{ clean_text("f.PayrollCompanyCode") }} as payroll_company_code,
        {{ clean_text("f.JobTitleDescription") }} as job_title,
        {{ clean_text("f.ManagerPositionID") }} as manager_position_id
    from {{ star_table("FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    inner join {{ ref("stg_snapshots") }} as s on s.snapshot_date = k.snapshot_date
),

-- One row is kept for each position and snapshot, because the old script doubled some. The row
-- under the later date key wins, and then one without a Termination Date.
ranked as (
    select
        snapshot_number,
        position_id,
        {{ state_columns }},
        row_number() over (
            partition by snapshot_number, position_id
            order by
                date_key desc,
                case when termination_date is null then 0 else 1 end,
                {{ state_columns }}
        ) as row_rank
    from facts
    where position_id is not null
),

-- Consecutive snapshots in which a position's row is unchanged get the same run_key.
runs as (
    select
        snapshot_number,
        position_id,
        {{ state_columns }},
        snapshot_number - row_number() over (
            partition by position_id, {{ state_columns }} order by snapshot_number
        ) as run_key
    from ranked
    where row_rank = 1
),

collapsed as (
    select
        position_id,
        {{ state_columns }},
        min(snapshot_number) as first_number,
        max(snapshot_number) as last_number
    from runs
    group by position_id, {{ state_columns }}, run_key
),

-- The old script stored a status as written: "T", "Terminated" or "T - Terminated".
with_status as (
    select
        position_id,
        {{ state_columns }},
        first_number,
        last_number,
        coalesce(payroll_company_code, 'UNDF') as company_code,
        cast(case
            when status_text in ('a', 'active') or status_text like 'a_active' then 'active'
            when status_text in ('l', 'leave', 'leaveofabsence', 'onleave')
                or status_text like 'l_leave'
                or status_text like 'l_leaveofabsence'
                or status_text like 'l_onleave'
                then 'leave'
            when status_text in ('t', 'terminated') or status_text like 't_terminated'
                then 'terminated'
            when status_text in ('r', 'retired') or status_text like 'r_retired' then 'retired'
            when status_text in ('d', 'deceased') or status_text like 'd_deceased' then 'deceased'
            when status_text is null then 'blank'
            else 'unknown'
        end as varchar(20)) as position_status
    from collapsed
),

split_codes as (
    select distinct member_code from {{ ref("stg_company_departments") }}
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
    c.position_status,
    case when c.position_status in ('terminated', 'retired', 'deceased') then 1 else 0 end
        as has_leaver_status,
    case
        when s.member_code is null then coalesce(d.member_code, 'UNDF')
        else {{ company_department("c.company_code", "d.member_code") }}
    end as department_code,
    coalesce(l.member_code, 'UNDF') as location_code,
    c.company_code as payroll_company_code,
    c.job_title,
    c.manager_position_id,
    r.member_code as reason_code
from with_status as c
inner join {{ ref("stg_snapshots") }} as opened on opened.snapshot_number = c.first_number
inner join {{ ref("stg_snapshots") }} as closed on closed.snapshot_number = c.last_number
left join {{ ref("stg_members") }} as d
    on d.member_type = 'department' and d.member_key = c.department_key
left join split_codes as s on s.member_code = d.member_code
left join {{ ref("stg_members") }} as l
    on l.member_type = 'location' and l.member_key = c.location_key
left join {{ ref("stg_members") }} as r
    on r.member_type = 'termination_reason' and r.member_key = c.reason_key
