with used as (
    {%- for column in job_columns() + detail_columns() if column.endswith("_code") %}
    select distinct
        {{ word(column.removesuffix("_code")) }} as member_type,
        {{ column }} as member_code
    from {{ ref("int_position_versions") }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

all_names as (
    select member_type, member_code, member_name from {{ ref("stg_members") }}

    union all

    select
        {{ word("department") }},
        {{ company_department("payroll_company_code", "member_code") }},
        department_name
    from {{ ref("stg_company_departments") }}
)

select
    u.member_type,
    u.member_code,
    coalesce(max(n.member_name), nullif(u.member_code, 'UNDF'), 'Not given') as member_name
from used as u
left join all_names as n on n.member_type = u.member_type and n.member_code = u.member_code
group by u.member_type, u.member_code
