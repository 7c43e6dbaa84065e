with managers as (
    select position_id, max(manager_position_id) as manager_position_id
    from {{ ref("int_current_positions") }}
    where manager_position_id <> position_id
    group by position_id
)

select
    m1.position_id
    {%- for step in range(1, chain_length() + 1) %},
    m{{ step }}.manager_position_id as manager_{{ step }}
    {%- endfor %}
from managers as m1
{%- for step in range(2, chain_length() + 1) %}
left join managers as m{{ step }} on m{{ step }}.position_id = m{{ step - 1 }}.manager_position_id
{%- endfor %}
