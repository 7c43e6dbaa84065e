-- An employment that ends on a month's first day is included, because its exit counts there.
with employment_months as (
    select
        m.month_start,
        case when {{ is_employed("e.start_date", "e.end_date", "m.opening_day") }} then 1 else 0 end
            as in_opening,
        case when {{ is_employed("e.start_date", "e.end_date", "m.closing_day") }} then 1 else 0 end
            as in_closing,
        case when e.start_date >= m.month_start then e.start_type end as start_in_month,
        case when e.end_date <= m.closing_day then e.end_type end as end_in_month,
        {{ later("e.start_date", "m.first_counted_day") }} as counted_from,
        {{ earlier("e.end_date", "m.day_after_closing") }} as counted_to
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_employment") }} as e
        on e.start_date <= m.closing_day
        and m.month_start <= coalesce(e.end_date, {{ end_of_time() }})
),

bridges as (
    select
        month_start,
        sum(in_opening) as opening_headcount,
        sum(case when start_in_month in ('hire', 'rehire') then 1 else 0 end) as hires,
        sum(case when start_in_month = 'rehire' then 1 else 0 end) as rehires,
        sum(case when start_in_month = 'appeared' then 1 else 0 end) as appeared,
        sum(case when end_in_month = 'separation' then 1 else 0 end) as separations,
        sum(case when end_in_month = 'vanished' then 1 else 0 end) as vanished,
        sum(in_closing) as closing_headcount,
        sum(in_opening * in_closing) as retained,
        sum({{ days_within("counted_from", "counted_to") }}) as person_days
    from employment_months
    group by month_start
),

first_reported as (
    select month_start, count(*) as headcount
    from {{ ref("int_first_reported") }}
    group by month_start
)

select
    m.month_start,
    cast(coalesce(b.opening_headcount, 0) as integer) as opening_headcount,
    cast(coalesce(b.hires, 0) as integer) as hires,
    cast(coalesce(b.rehires, 0) as integer) as rehires,
    cast(coalesce(b.appeared, 0) as integer) as appeared,
    cast(coalesce(b.separations, 0) as integer) as separations,
    cast(coalesce(b.vanished, 0) as integer) as vanished,
    cast(coalesce(b.closing_headcount, 0) as integer) as closing_headcount,
    cast(coalesce(b.person_days, 0) as double precision) / m.day_count as average_headcount,
    case
        when m.exits_known = 1
            then {{ ratio("(b.separations + b.vanished) * m.day_count", "b.person_days") }}
    end as turnover_rate,
    case when m.exits_known = 1 then {{ ratio("b.retained", "b.opening_headcount") }} end
        as retention_rate,
    cast(case
        when m.reporting_snapshot_date is not null then coalesce(f.headcount, 0)
    end as integer) as first_reported_headcount,
    {{ as_boolean("m.closing_day = m.month_end") }} as is_complete,
    {{ as_boolean("m.month_end < m.first_snapshot_date") }} as is_reconstructed,
    {{ as_boolean("m.exits_known = 1") }} as exits_known,
    cast(m.day_count as integer) as days_counted
from {{ ref("int_months") }} as m
left join bridges as b on b.month_start = m.month_start
left join first_reported as f on f.month_start = m.month_start
