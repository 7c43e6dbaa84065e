{%- set length = chain_length() %}
{%- set chains = range(furthest_level() // length) %}

with steps as ({{ select_numbers(range(1, length + 1), "step_number") }}),

chain_numbers as ({{ select_numbers(chains, "chain_number") }}),

-- A position's line is its own chain, then the chain of that chain's last manager, and so on.
chain_starts as (
    select
        c0.position_id,
        n.chain_number,
        case n.chain_number
            when 0 then c0.position_id
            {%- for chain in chains[1:] %}
            when {{ chain }} then c{{ chain - 1 }}.manager_{{ length }}
            {%- endfor %}
        end as start_position_id
    from {{ ref("int_manager_chains") }} as c0
    {%- for chain in chains[1:-1] %}
    left join {{ ref("int_manager_chains") }} as c{{ chain }}
        on c{{ chain }}.position_id = c{{ chain - 1 }}.manager_{{ length }}
    {%- endfor %}
    cross join chain_numbers as n
),

managers_above as (
    select
        s.position_id,
        cast(s.chain_number * {{ length }} + t.step_number as integer) as levels_up,
        case t.step_number
            {%- for step in range(1, length + 1) %}
            when {{ step }} then c.manager_{{ step }}
            {%- endfor %}
        end as manager_position_id
    from chain_starts as s
    inner join {{ ref("int_manager_chains") }} as c on c.position_id = s.start_position_id
    cross join steps as t
)

select position_id, levels_up, manager_position_id
from managers_above
where manager_position_id is not null
