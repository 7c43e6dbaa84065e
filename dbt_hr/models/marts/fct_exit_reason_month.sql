with reason_names as (
    select distinct member_code, member_name
    from {{ ref("stg_members") }}
    where member_type = 'termination_reason'
),

exits as (
    select
        end_date,
        end_type,
        reason_code,
        reason_class,
        lag(end_date) over (partition by person_id order by employment_number) as previous_end_date
    from {{ ref("fct_employment") }}
)

select
    m.month_start,
    e.end_type as exit_type,
    e.reason_code,
    coalesce(n.member_name, 'Not given') as reason_name,
    e.reason_class,
    cast(count(*) as integer) as exits,
    -- Only a person's first exit in a year makes a leaver, so twelve months count nobody twice.
    cast(sum(case
        when e.previous_end_date is null then 1
        when {{ days_from("e.previous_end_date", "e.end_date") }} > 366 then 1
        else 0
    end) as integer) as leavers
from exits as e
inner join {{ ref("int_months") }} as m on e.end_date between m.month_start and m.closing_day
left join reason_names as n on n.member_code = e.reason_code
group by m.month_start, e.end_type, e.reason_code, n.member_name, e.reason_class
