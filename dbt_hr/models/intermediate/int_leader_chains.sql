with step_1 as (
    select valid_from, valid_to, person_id as leader_1, manager_person_id as next_leader
    from {{ ref("int_managers") }}
)

{%- for step in range(2, leaders_in_chain() + 1) %},

step_{{ step }} as (
    select
        {{ select_shared_days("s", "m") }},
        {%- for earlier_step in range(1, step) %}
        s.leader_{{ earlier_step }},
        {%- endfor %}
        m.person_id as leader_{{ step }},
        m.manager_person_id as next_leader
    from step_{{ step - 1 }} as s
    left join {{ ref("int_managers") }} as m
        on m.person_id = s.next_leader and {{ spans_meet("s", "m") }}
)
{%- endfor %}

select
    valid_from,
    valid_to,
    {%- for step in range(1, leaders_in_chain() + 1) %}
    leader_{{ step }},
    {%- endfor %}
    next_leader
from step_{{ leaders_in_chain() }}
