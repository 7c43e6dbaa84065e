{%- set classes = ["voluntary", "involuntary", "unclassified"] %}

with monthly as (
    select
        m.month_start,
        m.day_count,
        w.average_headcount * m.day_count as person_days,
        {%- for class in classes %}
        {{ total("case when x.reason_class = '" ~ class ~ "' then x.exits end") }}
            as {{ class }}_exits,
        {%- endfor %}
        {{ total("x.exits") }} as exits
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_workforce_month") }} as w on w.month_start = m.month_start
    left join {{ ref("fct_exit_reason_month") }} as x on x.month_start = m.month_start
    group by m.month_start, m.day_count, w.average_headcount
),

periods as (
    {%- for period_type, first_month in [
        ("month", "month_start"),
        ("year_to_date", "cast(" ~ dbt.date_trunc("year", "month_start") | trim ~ " as date)"),
        ("rolling_12_months", add_to_date("month", -11, "month_start")),
    ] %}
    select
        month_start,
        cast('{{ period_type }}' as varchar(20)) as period_type,
        {{ first_month }} as first_month,
        {{ one_if("closing_day = month_end") }} as is_complete
    from {{ ref("int_months") }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

summed as (
    select
        p.month_start,
        p.period_type,
        min(m.month_start) as period_start,
        cast(count(*) as integer) as months_covered,
        {{ flag("min(m.month_start) = p.first_month and p.is_complete = 1") }} as is_full_period,
        {{ total("m.exits") }} as exits,
        {%- for class in classes %}
        {{ total("m." ~ class ~ "_exits") }} as {{ class }}_exits,
        {%- endfor %}
        {{ ratio("sum(m.person_days)", "sum(m.day_count)") }} as average_headcount
    from periods as p
    inner join monthly as m on m.month_start between p.first_month and p.month_start
    group by p.month_start, p.period_type, p.first_month, p.is_complete
)

select
    month_start,
    period_type,
    period_start,
    months_covered,
    is_full_period,
    exits,
    {%- for class in classes %}
    {{ class }}_exits,
    {%- endfor %}
    average_headcount,
    {{ ratio("exits", "average_headcount") }} as turnover_rate
    {%- for class in classes %},
    {{ ratio(class ~ "_exits", "average_headcount") }} as {{ class }}_rate
    {%- endfor %}
from summed
