with budget as (
    select
        m.month_start,
        d.department_code as known_code,
        b.Department as written_code,
        b.Headcount as budget,
        b.LoadedFile as budget_file,
        -- Where several files have the month and the department, the newest counts.
        row_number() over (
            partition by m.month_start, ltrim(b.Department, '0')
            order by b.LoadedFileDate desc, b.LoadedAt desc
        ) as newest_first
    from {{ source("feeds", "Budget") }} as b
    -- A month that no export has reached has no headcount yet, which is not a headcount of 0.
    inner join {{ ref("dim_month") }} as m on b.BudgetMonth between m.month_start and m.month_end
    -- Excel saves the code 000100 as 100.
    left join {{ ref("dim_department") }} as d
        on ltrim(d.department_code, '0') = ltrim(b.Department, '0')
),

compared as (
    select
        b.month_start,
        coalesce(b.known_code, b.written_code) as department_code,
        b.budget,
        case when b.known_code is not null then coalesce(g.closing_headcount, 0) end as headcount,
        b.budget_file
    from budget as b
    left join {{ ref("fct_workforce_group_month") }} as g
        on g.month_start = b.month_start
        and g.group_type = 'department'
        and g.group_code = b.known_code
    where b.newest_first = 1
)

select
    month_start,
    department_code,
    budget,
    headcount,
    headcount - budget as over_budget,
    budget_file
from compared
