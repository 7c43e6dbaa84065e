with months as (
    select
        m.month_start,
        m.day_count,
        w.average_headcount * m.day_count as person_days,
        coalesce(sum(x.exits), 0) as exits,
        sum(case when x.reason_class = 'voluntary' then x.exits else 0 end) as voluntary_exits,
        sum(case when x.reason_class = 'involuntary' then x.exits else 0 end) as involuntary_exits,
        sum(case when x.reason_class = 'unclassified' then x.exits else 0 end) as unclassified_exits
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_workforce_month") }} as w on w.month_start = m.month_start
    left join {{ ref("fct_exit_reason_month") }} as x on x.month_start = m.month_start
    group by m.month_start, m.day_count, w.average_headcount
),

period_types as (
    select cast('month' as varchar(20)) as period_type
    union all
    select cast('year_to_date' as varchar(20))
    union all
    select cast('rolling_12_months' as varchar(20))
),

periods as (
    select
        m.month_start,
        t.period_type,
        case t.period_type
            when 'month' then m.month_start
            when 'year_to_date' then cast({{ dbt.date_trunc("year", "m.month_start") }} as date)
            when 'rolling_12_months' then {{ add_to_date("month", -11, "m.month_start") }}
        end as first_month,
        case when m.closing_day = m.month_end then 1 else 0 end as is_complete
    from {{ ref("int_months") }} as m
    cross join period_types as t
),

-- The average is taken over all the period's days, because a mean of monthly rates would give a
-- small month the weight of a large one.
period_totals as (
    select
        p.month_start,
        p.period_type,
        min(m.month_start) as period_start,
        cast(count(*) as integer) as months_covered,
        cast(
            case when min(m.month_start) = p.first_month and p.is_complete = 1 then 1 else 0 end
            as {{ dbt.type_boolean() }}
        ) as is_full_period,
        cast(sum(m.exits) as integer) as exits,
        cast(sum(m.voluntary_exits) as integer) as voluntary_exits,
        cast(sum(m.involuntary_exits) as integer) as involuntary_exits,
        cast(sum(m.unclassified_exits) as integer) as unclassified_exits,
        cast(sum(m.person_days) as double precision) / sum(m.day_count) as average_headcount
    from periods as p
    inner join months as m on m.month_start between p.first_month and p.month_start
    group by p.month_start, p.period_type, p.first_month, p.is_complete
)

select
    month_start,
    period_type,
    period_start,
    months_covered,
    is_full_period,
    exits,
    voluntary_exits,
    involuntary_exits,
    unclassified_exits,
    average_headcount,
    {{ ratio("exits", "average_headcount") }} as turnover_rate,
    {{ ratio("voluntary_exits", "average_headcount") }} as voluntary_rate,
    {{ ratio("involuntary_exits", "average_headcount") }} as involuntary_rate,
    {{ ratio("unclassified_exits", "average_headcount") }} as unclassified_rate
from period_totals
