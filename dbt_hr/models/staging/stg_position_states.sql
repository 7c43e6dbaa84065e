-- A state lasts until the position's next change, which may be that it is gone.
with ends as (
    select
        position_id,
        snapshot_date,
        lead(snapshot_date) over (partition by position_id order by snapshot_date) as replaced_on
    from {{ ref("stg_position_changes") }}
    where position_id is not null
),

-- The old script stored a status as written: "T", "Terminated" or "T - Terminated".
states as (
    select
        c.*,
        s.snapshot_date as last_seen,
        s.next_snapshot_date,
        -- The old script gave blank codes key 0, even where a dimension has a member under it.
        case when s.load_id is null then 0 end as blank_key,
        coalesce(c.payroll_company_code, 'UNDF') as company_code,
        cast(case
            when c.status_text in ('a', 'active') or c.status_text like 'a_active' then 'active'
            when c.status_text in ('l', 'leave', 'leaveofabsence', 'onleave')
                or c.status_text like 'l_leave'
                or c.status_text like 'l_leaveofabsence'
                or c.status_text like 'l_onleave'
                then 'leave'
            when c.status_text in ('t', 'terminated') or c.status_text like 't_terminated'
                then 'terminated'
            when c.status_text in ('r', 'retired') or c.status_text like 'r_retired' then 'retired'
            when c.status_text in ('d', 'deceased') or c.status_text like 'd_deceased' then 'deceased'
            when c.status_text is null then 'blank'
            else 'unknown'
        end as varchar(20)) as position_status
    from {{ ref("stg_position_changes") }} as c
    inner join ends as e on e.position_id = c.position_id and e.snapshot_date = c.snapshot_date
    inner join {{ ref("stg_snapshots") }} as s
        on coalesce(s.next_snapshot_date, {{ end_of_time() }})
            = coalesce(e.replaced_on, {{ end_of_time() }})
    where c.is_gone = 0
),

split_codes as (
    select distinct member_code from {{ ref("stg_company_departments") }}
)

select
    c.position_id,
    c.snapshot_date as first_seen,
    c.last_seen,
    c.next_snapshot_date,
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
    coalesce(o.member_code, 'UNDF') as cost_center_code,
    coalesce(j.member_code, 'UNDF') as job_function_code,
    c.job_title,
    c.manager_position_id,
    r.member_code as reason_code,
    c.worker_category,
    c.business_unit,
    c.fte,
    {%- for column in own_columns() %}
    c.{{ column }},
    {%- endfor %}
    c.primary_position as is_primary,
    c.voluntary as is_voluntary,
    -- ADP's code is PRO, and its description Promotion.
    case
        when lower(c.job_change_reason) = 'pro'
            or lower(c.job_change_reason) like 'promo%'
            or lower(c.job_change_reason) like '% promotion'
            then 1
        else 0
    end as has_promotion_reason
from states as c
{%- for alias, member_type, key in [
    ("d", "department", "department_key"),
    ("l", "location", "location_key"),
    ("o", "cost_center", "cost_center_key"),
    ("j", "job_function", "job_function_key"),
    ("r", "termination_reason", "reason_key"),
] %}
left join {{ ref("stg_members") }} as {{ alias }}
    on {{ alias }}.member_type = '{{ member_type }}'
    and {{ alias }}.member_key = nullif(c.{{ key }}, c.blank_key)
{%- endfor %}
left join split_codes as s on s.member_code = d.member_code
