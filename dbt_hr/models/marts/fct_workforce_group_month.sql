{%- set group_types = ["department", "location", "payroll_company"] %}

-- Assignments and events are listed once for each type of group, so one query serves all three.
with group_assignments as (
    {%- for group_type in group_types %}
    select
        cast('{{ group_type }}' as {{ text_type() }}) as group_type,
        {{ group_type }}_code as group_code,
        valid_from,
        valid_to
    from {{ ref("fct_assignment") }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

group_events as (
    {%- for group_type in group_types %}
    select
        month_start,
        cast('{{ group_type }}' as {{ text_type() }}) as group_type,
        {{ group_type }}_code as group_code,
        previous_{{ group_type }}_code as previous_group_code,
        event_type
    from {{ ref("fct_workforce_event") }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

-- An assignment that ends on a month's first day is included, because its exit counts there.
assignment_months as (
    select
        m.month_start,
        m.day_count,
        a.group_type,
        a.group_code,
        case when {{ is_employed("a.valid_from", "a.valid_to", "m.opening_day") }} then 1 else 0 end
            as in_opening,
        case when {{ is_employed("a.valid_from", "a.valid_to", "m.closing_day") }} then 1 else 0 end
            as in_closing,
        {{ later("a.valid_from", "m.first_counted_day") }} as counted_from,
        {{ earlier("a.valid_to", "m.day_after_closing") }} as counted_to
    from {{ ref("int_months") }} as m
    inner join group_assignments as a
        on a.valid_from <= m.closing_day and m.month_start <= a.valid_to
),

headcounts as (
    select
        month_start,
        day_count,
        group_type,
        group_code,
        cast(sum(in_opening) as integer) as opening_headcount,
        cast(sum(in_closing) as integer) as closing_headcount,
        sum({{ days_within("counted_from", "counted_to") }}) as person_days
    from assignment_months
    group by month_start, day_count, group_type, group_code
),

-- A move counts twice: into one group, and out of another.
flows as (
    select month_start, group_type, group_code, event_type
    from group_events
    where event_type <> 'move' or group_code <> previous_group_code

    union all

    select month_start, group_type, previous_group_code, {{ word("move_out") }}
    from group_events
    where event_type = 'move' and group_code <> previous_group_code
),

bridges as (
    select
        h.month_start,
        h.day_count,
        h.group_type,
        h.group_code,
        h.opening_headcount,
        sum(case when f.event_type in ('hire', 'rehire') then 1 else 0 end) as hires,
        sum(case when f.event_type = 'rehire' then 1 else 0 end) as rehires,
        sum(case when f.event_type = 'appeared' then 1 else 0 end) as appeared,
        sum(case when f.event_type = 'move' then 1 else 0 end) as moves_in,
        sum(case when f.event_type = 'move_out' then 1 else 0 end) as moves_out,
        sum(case when f.event_type = 'separation' then 1 else 0 end) as separations,
        sum(case when f.event_type = 'vanished' then 1 else 0 end) as vanished,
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

-- The days are the whole period's, because the months in which a group had nobody count too.
rolling_rates as (
    select
        y.month_start,
        b.group_type,
        b.group_code,
        y.is_full_period,
        cast(sum(b.separations + b.vanished) as double precision)
            / nullif(sum(cast(b.person_days as bigint)), 0)
            * y.days_counted as turnover_rate
    from {{ ref("fct_turnover") }} as y
    inner join bridges as b on b.month_start between y.period_start and y.month_start
    where y.period_type = 'rolling_12_months'
    group by y.month_start, y.days_counted, y.is_full_period, b.group_type, b.group_code
),

all_names as (
    select member_type, member_code, member_name from {{ ref("stg_members") }}

    union all

    select
        cast('department' as {{ text_type() }}),
        {{ company_department("payroll_company_code", "member_code") }},
        department_name
    from {{ ref("stg_company_departments") }}
),

member_names as (
    select member_type, member_code, max(member_name) as member_name
    from all_names
    group by member_type, member_code
)

select
    b.month_start,
    b.group_type,
    b.group_code,
    coalesce(n.member_name, nullif(b.group_code, 'UNDF'), 'Not given') as group_name,
    b.opening_headcount,
    cast(b.hires as integer) as hires,
    cast(b.rehires as integer) as rehires,
    cast(b.appeared as integer) as appeared,
    cast(b.moves_in as integer) as moves_in,
    cast(b.moves_out as integer) as moves_out,
    cast(b.separations as integer) as separations,
    cast(b.vanished as integer) as vanished,
    b.closing_headcount,
    {{ ratio("b.person_days", "b.day_count") }} as average_headcount,
    case
        when m.exits_known = 1
            then {{ ratio("(b.separations + b.vanished) * b.day_count", "b.person_days") }}
    end as turnover_rate,
    case when m.exits_known = 1 then r.turnover_rate end as rolling_12_months_turnover_rate,
    {{ as_boolean("m.exits_known = 1 and m.closing_day = m.month_end") }} as is_full_month,
    r.is_full_period as is_full_12_months
from bridges as b
inner join {{ ref("int_months") }} as m on m.month_start = b.month_start
inner join rolling_rates as r
    on r.month_start = b.month_start and r.group_type = b.group_type and r.group_code = b.group_code
left join member_names as n on n.member_type = b.group_type and n.member_code = b.group_code
