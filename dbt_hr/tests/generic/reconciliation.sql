{# Fabric wraps a test in a CTE, so none has one of its own. Each selects only a date. #}

{% test bridge_closes(model, has_moves=false) %}
select month_start
from {{ model }}
where opening_headcount + hires + appeared - separations - vanished
    {{- " + moves_in - moves_out" if has_moves }} <> closing_headcount
{% endtest %}

{# `totals` pairs a column of the model with what it must add up to in each month. #}
{% test adds_up_to_month(model, totals, times=1) %}
select w.month_start
from {{ ref("fct_workforce_month") }} as w
left join (
    select
        month_start
        {%- for column in totals %},
        sum({{ column }}) as sum_of_{{ column }}
        {%- endfor %}
    from {{ model }}
    group by month_start
) as part on part.month_start = w.month_start
where
    {%- for column, expected in totals.items() %}
    {{ "or " if not loop.first }}coalesce(part.sum_of_{{ column }}, 0) <> {{ times }} * ({{ expected }})
    {%- endfor %}
{% endtest %}

{% test never_overlap(model, start_date, end_date) %}
select {{ start_date }}
from (
    select
        {{ start_date }},
        lag(coalesce({{ end_date }}, {{ end_of_time() }}))
            over (partition by person_id order by {{ start_date }}) as previous_end
    from {{ model }}
) as spans
where previous_end > {{ start_date }}
{% endtest %}
