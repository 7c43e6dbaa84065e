-- Where people left and no exit has a class, the exports give nothing that classifies exits.
with exits as (
    select
        count(*) as exits,
        count(case when e.reason_class <> 'unclassified' then 1 end) as classified,
        count(case when e.has_voluntary_flag = 1 then 1 end) as flagged
    from {{ ref("int_employments") }} as e
    inner join {{ ref("int_months") }} as m on e.end_date between m.month_start and m.closing_day
)

select
    m.month_start,
    m.month_end,
    m.closing_day,
    m.fiscal_year,
    m.fiscal_quarter,
    m.fiscal_month,
    {{ add_to_date("month", "(1 - m.fiscal_month)", "m.month_start") }} as fiscal_year_start,
    {{ add_to_date("month", "(3 * m.fiscal_quarter - 2 - m.fiscal_month)", "m.month_start") }}
        as fiscal_quarter_start,
    cast(m.day_count as integer) as days_counted,
    {{ as_boolean("m.closing_day = m.month_end") }} as is_complete,
    {{ as_boolean("m.exits_known = 1") }} as exits_known
    {%- for class in ["voluntary", "involuntary"] %},
    {{ as_boolean(
        "m.exits_known = 1 and (x.classified > 0 or x.exits = 0) and (x.flagged > 0 or "
        ~ setting(class ~ "_reasons") | length ~ " > 0)"
    ) }} as {{ class }}_exits_known
    {%- endfor %}
from {{ ref("int_months") }} as m
cross join exits as x
