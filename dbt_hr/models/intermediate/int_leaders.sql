{%- set steps = range(1, leaders_in_chain() + 1) %}
{%- set leaders = "leader_" ~ steps | join(", leader_") %}
{%- set links = range(6) %}

with link_0 as (
    select leader_1 as manager_person_id, valid_from, valid_to, {{ leaders }}, next_leader
    from {{ ref("int_leader_chains") }}
),

{%- for link in links[1:] %}

link_{{ link }} as (
    select
        l.manager_person_id,
        {{ select_shared_days("l", "c") }},
        {%- for step in steps %}
        c.leader_{{ step }},
        {%- endfor %}
        c.next_leader
    from link_{{ link - 1 }} as l
    inner join {{ ref("int_leader_chains") }} as c
        on c.leader_1 = l.next_leader and {{ spans_meet("l", "c") }}
),
{%- endfor %}

links as (
    {%- for link in links %}
    select manager_person_id, valid_from, valid_to, {{ link }} as link_number, {{ leaders }}
    from link_{{ link }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

steps as ({{ select_numbers(steps, "step_number") }}),

levels as (
    select
        l.manager_person_id,
        l.valid_from,
        l.valid_to,
        cast(l.link_number * {{ steps | length }} + s.step_number as integer) as levels_up,
        case s.step_number
            {%- for step in steps %}
            when {{ step }} then l.leader_{{ step }}
            {%- endfor %}
        end as leader_person_id
    from links as l
    cross join steps as s
)

select manager_person_id, valid_from, valid_to, levels_up, leader_person_id
from levels
where leader_person_id is not null
