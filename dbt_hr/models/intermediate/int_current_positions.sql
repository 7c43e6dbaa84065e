-- Corrected dates can leave two spells of a position live at once. Those that agree count once.
with live_positions as (
    select
        v.position_id,
        min(v.spell_number) as spell_number,
        v.person_id,
        v.manager_position_id,
        v.position_status,
        s.snapshot_date
    from {{ ref("int_position_versions") }} as v
    inner join {{ ref("stg_snapshots") }} as s
        on {{ is_employed("v.valid_from", "v.valid_to", "s.snapshot_date") }}
    where s.next_snapshot_date is null
    group by v.position_id, v.person_id, v.manager_position_id, v.position_status, s.snapshot_date
),

domain_counts as (
    select
        e.domain_number,
        count(*) as positions,
        max(count(*)) over () as most_positions,
        sum(count(*)) over () as all_positions
    from live_positions as p
    inner join {{ ref("stg_email_domains") }} as e on e.position_id = p.position_id
    group by e.domain_number
)

select
    p.position_id,
    p.spell_number,
    p.person_id,
    p.manager_position_id,
    p.position_status,
    p.snapshot_date,
    case
        when e.domain_number is null then 0
        {%- if setting("work_email_domains") %}
        when e.is_listed_domain = 1 then 0
        {%- else %}
        -- With none listed, the commonest domain is usual, as is any with 3 addresses and 5%.
        when d.positions = d.most_positions then 0
        when d.positions >= 3 and d.positions * 20 >= d.all_positions then 0
        {%- endif %}
        else 1
    end as has_unusual_email
from live_positions as p
left join {{ ref("stg_email_domains") }} as e on e.position_id = p.position_id
left join domain_counts as d on d.domain_number = e.domain_number
