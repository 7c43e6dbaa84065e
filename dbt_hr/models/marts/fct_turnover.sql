with months as (
    select
        m.month_start,
        m.day_count,
        m.exits_known,
        w.average_headcount * m.day_count as person_days,
        coalesce(sum(x.exits), 0) as exits,
        sum(case when x.reason_class = 'voluntary' then x.exits else 0 end) as voluntary_exits,
        sum(case when x.reason_class = 'involuntary' then x.exits else 0 end) as involuntary_exits,
        sum(case when x.reason_class = 'unclassified' then x.exits else 0 end) as unclassified_exits
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_workforce_month") }} as w on w.month_start = m.month_start
    left join {{ ref("fct_exit_reason_month") }} as x on x.month_start = m.month_start
    group by m.month_start, m.day_count, m.exits_known, w.average_headcount
),

period_types as (
    select {{ word("month") }} as period_type
    union all
    select {{ word("quarter_to_date") }}
    union all
    select {{ word("year_to_date") }}
    union all
    select {{ word("rolling_12_months") }}
),

periods as (
    select
        m.month_start,
        t.period_type,
        case t.period_type
            when 'month' then m.month_start
            when 'quarter_to_date' then m.fiscal_quarter_start
            when 'year_to_date' then m.fiscal_year_start
            when 'rolling_12_months' then {{ add_to_date("month", -11, "m.month_start") }}
        end as first_month,
        cast(m.is_complete as integer) as is_complete,
        cast(m.exits_known as integer) as exits_known,
        cast(m.voluntary_exits_known as integer) as voluntary_known,
        cast(m.involuntary_exits_known as integer) as involuntary_known
    from {{ ref("dim_month") }} as m
    cross join period_types as t
),

-- The average is taken over all the period's days, because a mean of monthly rates would give a
-- small month the weight of a large one. A first month with unknown exits joins no later period.
period_totals as (
    select
        p.month_start,
        p.period_type,
        min(m.month_start) as period_start,
        cast(count(*) as integer) as months_covered,
        cast(sum(m.day_count) as integer) as days_counted,
        p.exits_known,
        p.voluntary_known,
        p.involuntary_known,
        {{ as_boolean(
            "min(m.month_start) = p.first_month and p.is_complete = 1 and p.exits_known = 1"
        ) }} as is_full_period,
        cast(sum(m.exits) as integer) as exits,
        cast(sum(m.voluntary_exits) as integer) as voluntary_exits,
        cast(sum(m.involuntary_exits) as integer) as involuntary_exits,
        cast(sum(m.unclassified_exits) as integer) as unclassified_exits,
        cast(sum(m.person_days) as double precision) / sum(m.day_count) as average_headcount
    from periods as p
    inner join months as m on m.month_start between p.first_month and p.month_start
    where m.exits_known = 1 or m.month_start = p.month_start
    group by
        p.month_start, p.period_type, p.first_month, p.is_complete, p.exits_known,
        p.voluntary_known, p.involuntary_known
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
    case when exits_known = 1 then {{ ratio("exits", "average_headcount") }} end as turnover_rate,
    {%- for class in ["voluntary", "involuntary"] %}
    case when {{ class }}_known = 1 then {{ ratio(class ~ "_exits", "average_headcount") }} end
        as {{ class }}_rate,
    {%- endfor %}
    case when exits_known = 1 then {{ ratio("unclassified_exits", "average_headcount") }} end
        as unclassified_rate,
    days_counted
from period_totals
