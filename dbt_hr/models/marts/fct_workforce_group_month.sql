{%- set group_types = ["department", "location", "payroll_company"] %}
{%- set measures = [
    "opening_headcount", "hires", "rehires", "appeared", "separations", "vanished",
    "closing_headcount", "person_days",
] %}

with totals as (
    {%- for group_type in group_types %}
    select
        month_start,
        {{ word(group_type) }} as group_type,
        {{ group_type }}_code as group_code
        {%- for measure in measures %},
        cast(sum({{ measure }}) as integer) as {{ measure }}
        {%- endfor %}
    from {{ ref("fct_person_month") }}
    group by month_start, {{ group_type }}_code
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

-- A move counts twice: into one group, and out of another.
moves as (
    {%- for group_type in group_types %}
    {%- for prefix, is_in in [("", 1), ("previous_", 0)] %}
    select
        month_start,
        {{ word(group_type) }} as group_type,
        {{ prefix }}{{ group_type }}_code as group_code,
        {{ is_in }} as is_in
    from {{ ref("fct_workforce_event") }}
    where event_type = 'move' and {{ group_type }}_code <> previous_{{ group_type }}_code
    {{ "union all" if not loop.last }}
    {%- endfor %}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

move_counts as (
    select month_start, group_type, group_code, sum(is_in) as moves_in, sum(1 - is_in) as moves_out
    from moves
    group by month_start, group_type, group_code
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
    inner join totals as b on b.month_start between y.period_start and y.month_start
    where y.period_type = 'rolling_12_months'
    group by y.month_start, y.days_counted, y.is_full_period, b.group_type, b.group_code
)

select
    b.month_start,
    b.group_type,
    b.group_code,
    n.member_name as group_name,
    b.opening_headcount,
    b.hires,
    b.rehires,
    b.appeared,
    cast(coalesce(v.moves_in, 0) as integer) as moves_in,
    cast(coalesce(v.moves_out, 0) as integer) as moves_out,
    b.separations,
    b.vanished,
    b.closing_headcount,
    {{ ratio("b.person_days", "m.day_count") }} as average_headcount,
    case
        when m.exits_known = 1
            then {{ ratio("(b.separations + b.vanished) * m.day_count", "b.person_days") }}
    end as turnover_rate,
    case when m.exits_known = 1 then r.turnover_rate end as rolling_12_months_turnover_rate,
    {{ as_boolean("m.exits_known = 1 and m.closing_day = m.month_end") }} as is_full_month,
    r.is_full_period as is_full_12_months
from totals as b
inner join {{ ref("int_months") }} as m on m.month_start = b.month_start
inner join rolling_rates as r
    on r.month_start = b.month_start and r.group_type = b.group_type and r.group_code = b.group_code
inner join {{ ref("int_codes") }} as n
    on n.member_type = b.group_type and n.member_code = b.group_code
left join move_counts as v
    on v.month_start = b.month_start and v.group_type = b.group_type and v.group_code = b.group_code
