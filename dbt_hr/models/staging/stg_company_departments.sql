with descriptions as (
    select
        m.member_code,
        cast(d.SnapshotDate as date) as snapshot_date,
        {{ clean_text("d.PayrollCompanyCode") }} as payroll_company_code,
        {{ clean_text("d.DepartmentDescription") }} as department_name
    from {{ star_table("PlatformDepartment") }} as d
    inner join {{ ref("stg_members") }} as m
        on m.member_type = 'department' and m.member_key = d.DepartmentAutoID
),

-- One file is enough to split a code on every date. Splitting it on some would move its people.
split_codes as (
    select distinct member_code
    from descriptions
    group by member_code, snapshot_date
    having count(distinct payroll_company_code) > 1
        and count(distinct replace(lower(department_name), ' ', '')) > 1
),

ranked as (
    select
        d.member_code,
        d.payroll_company_code,
        d.department_name,
        row_number() over (
            partition by d.member_code, d.payroll_company_code
            order by d.snapshot_date desc, d.department_name
        ) as recency
    from descriptions as d
    inner join split_codes as s on s.member_code = d.member_code
)

select member_code, payroll_company_code, department_name
from ranked
where recency = 1
