{%- set carried = (job_columns() + detail_columns() + own_columns())
    | reject("in", ["manager_position_id", "manager_person_id", "worker_category"]) | list
    + ["position_status", "has_leaver_status", "fte", "is_primary", "has_promotion_reason"] %}

-- A superseded spell's states pass to the spell that replaced it, so that no history is lost.
with spell_mapping as (
    select
        position_id,
        spell_number as original_number,
        min(case when spell_status <> 'superseded' then spell_number end) over (
            partition by position_id, person_id order by spell_number desc
            rows between unbounded preceding and current row
        ) as spell_number
    from {{ ref("int_position_spells") }}
),

-- A position stands for its holder until a snapshot shows the next one.
holders as (
    select
        position_id,
        person_id,
        case when holder_number > 1 then min(first_seen) end as held_from,
        lead(min(first_seen)) over (partition by position_id order by holder_number) as held_to
    from {{ ref("int_spell_states") }}
    group by position_id, holder_number, person_id
),

-- A run is a state that gives a value, and those after it that leave it blank. For the manager,
-- that goes only for a leaver's rows, which ADP may clear before the last day.
runs as (
    select
        p.position_id,
        m.spell_number,
        m.original_number,
        s.person_id,
        p.first_seen,
        p.last_seen,
        {%- for column in carried %}
        p.{{ column }},
        {%- endfor %}
        p.worker_category,
        count(p.worker_category) over (
            partition by p.position_id, m.spell_number order by p.first_seen
            rows between unbounded preceding and current row
        ) as category_run,
        p.manager_position_id,
        sum(case
            when p.manager_position_id is null
                and (p.has_leaver_status = 1 or s.stated_end is not null)
                then 0
            else 1
        end) over (
            partition by p.position_id, m.spell_number order by p.first_seen
            rows between unbounded preceding and current row
        ) as manager_run
    from {{ ref("stg_position_states") }} as p
    inner join {{ ref("int_spell_states") }} as s
        on s.position_id = p.position_id and s.first_seen = p.first_seen
    inner join spell_mapping as m
        on m.position_id = s.position_id and m.original_number = s.spell_number
),

first_categories as (
    select min(first_seen) as shown_on
    from {{ ref("stg_position_states") }}
    where worker_category is not null
),

-- A blank never replaces a known category, and a column that exports gain is nobody's change.
states as (
    select
        position_id,
        spell_number,
        original_number,
        person_id,
        first_seen,
        last_seen,
        {{ carried | join(", ") }},
        coalesce(
            max(worker_category) over (partition by position_id, spell_number, category_run),
            max(case when first_seen = f.shown_on then worker_category end)
                over (partition by position_id, spell_number)
        ) as worker_category,
        max(manager_position_id) over (partition by position_id, spell_number, manager_run)
            as manager_position_id
    from runs
    cross join first_categories as f
)

-- A manager is a person, so a state is split where the manager's position changes hands.
select
    s.position_id,
    s.spell_number,
    s.original_number,
    s.person_id,
    {{ later("h.held_from", "s.first_seen") }} as first_seen,
    s.last_seen,
    {%- for column in carried %}
    s.{{ column }},
    {%- endfor %}
    s.worker_category,
    s.manager_position_id,
    {{ is_in_population("s.worker_category") }} as is_counted,
    case
        when s.manager_position_id is not null
            then {{ person_id("h.person_id", "s.manager_position_id") }}
    end as manager_person_id
from states as s
left join holders as h
    on h.position_id = s.manager_position_id
    and coalesce(h.held_from, s.last_seen) <= s.last_seen
    and s.first_seen < coalesce(h.held_to, {{ end_of_time() }})
