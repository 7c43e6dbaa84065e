with memberships as (
    {%- for group_type in group_types() %}
    select
        {{ as_text("'" ~ group_type ~ "'") }} as group_type,
        {{ group_type }}_code as group_code,
        valid_from,
        valid_to
    from {{ ref("fct_assignment") }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

headcounts as (
    select
        m.month_start,
        m.day_count,
        g.group_type,
        g.group_code,
        {{ count_where(is_employed("g.valid_from", "g.valid_to", "m.opening_day")) }}
            as opening_headcount,
        {{ count_where(is_employed("g.valid_from", "g.valid_to", "m.closing_day")) }}
            as closing_headcount,
        sum({{ days_in_month("g.valid_from", "g.valid_to") }}) as person_days
    from {{ ref("int_months") }} as m
    inner join memberships as g on {{ touches_month("g.valid_from", "g.valid_to") }}
    group by m.month_start, m.day_count, g.group_type, g.group_code
),

-- A move counts twice: into one group, and out of another.
flows as (
    {%- for group_type in group_types() %}
    {%- set code = group_type ~ "_code" %}
    select
        month_start,
        {{ as_text("'" ~ group_type ~ "'") }} as group_type,
        {{ code }} as group_code,
        event_type
    from {{ ref("fct_workforce_event") }}
    where event_type <> 'move' or {{ code }} <> previous_{{ code }}
    union all
    select month_start, {{ as_text("'" ~ group_type ~ "'") }}, previous_{{ code }}, 'move_out'
    from {{ ref("fct_workforce_event") }}
    where event_type = 'move' and {{ code }} <> previous_{{ code }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

bridges as (
    select
        h.month_start,
        h.day_count,
        h.group_type,
        h.group_code,
        h.opening_headcount,
        {{ count_where("f.event_type in ('hire', 'rehire')") }} as hires,
        {{ count_where("f.event_type = 'rehire'") }} as rehires,
        {{ count_where("f.event_type = 'appeared'") }} as appeared,
        {{ count_where("f.event_type = 'move'") }} as moves_in,
        {{ count_where("f.event_type = 'move_out'") }} as moves_out,
        {{ count_where("f.event_type = 'separation'") }} as separations,
        {{ count_where("f.event_type = 'vanished'") }} as vanished,
        h.closing_headcount,
        h.person_days
    from headcounts as h
    left join flows as f
        on f.month_start = h.month_start
        and f.group_type = h.group_type
        and f.group_code = h.group_code
    group by
        h.month_start, h.day_count, h.group_type, h.group_code, h.opening_headcount,
        h.closing_headcount, h.person_days
),

-- The months in which a group had nobody count too, so the days come from the calendar.
rolling_windows as (
    select
        month_start,
        {{ add_to_date("month", -11, "month_start") }} as first_month,
        sum(day_count) over (order by month_start rows between 11 preceding and current row)
            as day_count
    from {{ ref("int_months") }}
),

rolling_rates as (
    select
        y.month_start,
        b.group_type,
        b.group_code,
        {{ ratio("sum(b.separations + b.vanished)", "sum(cast(b.person_days as bigint))") }}
            * y.day_count as turnover_rate
    from rolling_windows as y
    inner join bridges as b on b.month_start between y.first_month and y.month_start
    group by y.month_start, y.day_count, b.group_type, b.group_code
),

member_names as (
    select distinct member_type, member_code, member_name from {{ ref("stg_members") }}
)

select
    b.month_start,
    b.group_type,
    b.group_code,
    coalesce(n.member_name, nullif(b.group_code, 'UNDF'), 'Not given') as group_name,
    b.opening_headcount,
    b.hires,
    b.rehires,
    b.appeared,
    b.moves_in,
    b.moves_out,
    b.separations,
    b.vanished,
    b.closing_headcount,
    {{ ratio("b.person_days", "b.day_count") }} as average_headcount,
    {{ ratio("(b.separations + b.vanished) * b.day_count", "b.person_days") }} as turnover_rate,
    r.turnover_rate as rolling_12_months_turnover_rate
from bridges as b
inner join rolling_rates as r
    on r.month_start = b.month_start and r.group_type = b.group_type and r.group_code = b.group_code
left join member_names as n on n.member_type = b.group_type and n.member_code = b.group_code
