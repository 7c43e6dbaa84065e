with actual as (
    select month_start, group_code as department_code, closing_headcount
    from {{ ref("fct_workforce_group_month") }}
    where group_type = 'department'
)

select
    b.Month as month_start,
    b.Department as department_code,
    b.Headcount as budget,
    coalesce(a.closing_headcount, 0) as headcount,
    coalesce(a.closing_headcount, 0) - b.Headcount as over_budget,
    b.LoadedFile as budget_file
from {{ source("feeds", "Budget") }} as b
-- A month that no export has reached has no headcount yet, which is not a headcount of 0.
inner join {{ ref("dim_month") }} as m on m.month_start = b.Month
left join actual as a on a.month_start = b.Month and a.department_code = b.Department
