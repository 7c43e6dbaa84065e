{#
    No test has a CTE, because Fabric wraps each in one of its own. Each selects only a date, so
    that a failure shows no IDs.
#}

{# The opening headcount and the flows add up to the closing headcount. #}
{% test bridge_closes(model, has_moves=false) %}
select month_start
from {{ model }}
where opening_headcount + hires + appeared - separations - vanished
    {%- if has_moves %} + moves_in - moves_out{% endif %} <> closing_headcount
{% endtest %}

{#
    A breakdown adds up to fct_workforce_month. `totals` pairs each of its columns with the monthly
    figure, and `times` is the number of whole breakdowns that the model holds.
#}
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
    {{ "or " if not loop.first }}coalesce(part.sum_of_{{ column }}, 0)
        <> {{ times }} * ({{ expected }})
    {%- endfor %}
{% endtest %}

{# No two spans of one person overlap, so nobody counts twice. #}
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

{# Everyone in a month of fct_person_month is under themselves, once. #}
{% test has_everyone(model) %}
select w.month_start
from (
    select month_start, count(distinct person_id) as people
    from {{ ref("fct_person_month") }}
    group by month_start
) as w
left join (
    select month_start, count(*) as people
    from {{ model }}
    where {{ quoted("depth") }} = 0
    group by month_start
) as b on b.month_start = w.month_start
where coalesce(b.people, 0) <> w.people
{% endtest %}
