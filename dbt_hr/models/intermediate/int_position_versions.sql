{%- set version_columns = job_columns() + ["position_status"] %}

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

-- A manager is a person, so a state is split where the manager's position changes hands.
states as (
    select
        p.position_id,
        m.spell_number,
        {{ later("h.held_from", "p.first_seen") }} as first_seen,
        {%- for column in version_columns if column != "manager_person_id" %}
        p.{{ column }},
        {%- endfor %}
        case
            when p.manager_position_id is not null
                then {{ person_id("h.person_id", "p.manager_position_id") }}
        end as manager_person_id
    from {{ ref("stg_position_states") }} as p
    inner join {{ ref("int_spell_states") }} as s
        on s.position_id = p.position_id and s.first_seen = p.first_seen
    inner join spell_mapping as m
        on m.position_id = s.position_id and m.original_number = s.spell_number
    left join holders as h
        on h.position_id = p.manager_position_id
        and coalesce(h.held_from, p.last_seen) <= p.last_seen
        and p.first_seen < coalesce(h.held_to, {{ end_of_time() }})
),

with_previous as (
    select
        position_id,
        spell_number,
        first_seen,
        {%- for column in version_columns %}
        {{ column }},
        lag({{ column }}) over (partition by position_id, spell_number order by first_seen)
            as previous_{{ column }},
        {%- endfor %}
        lag(first_seen) over (partition by position_id, spell_number order by first_seen)
            as previous_first_seen
    from states
),

-- A change holds from the first snapshot that shows it, because ADP does not date it.
changes as (
    select
        position_id,
        spell_number,
        first_seen,
        {{ version_columns | join(", ") }},
        case when previous_first_seen is not null then first_seen end as changed_on,
        lead(first_seen) over (partition by position_id, spell_number order by first_seen)
            as replaced_on
    from with_previous
    where previous_first_seen is null
        or {{ differs("department_code", "previous_department_code") }}
        or {{ differs("location_code", "previous_location_code") }}
        or {{ differs("payroll_company_code", "previous_payroll_company_code") }}
        or {{ differs("job_title", "previous_job_title") }}
        or {{ differs("manager_position_id", "previous_manager_position_id") }}
        or {{ differs("manager_person_id", "previous_manager_person_id") }}
        or {{ differs("position_status", "previous_position_status") }}
),

valid_spells as (
    select
        s.position_id,
        s.spell_number,
        s.source_spell_number,
        s.person_id,
        e.employment_number,
        s.start_date as held_since,
        s.first_seen,
        {{ later("s.start_date", "e.start_date") }} as start_date,
        coalesce(s.end_date, {{ end_of_time() }}) as end_date
    from {{ ref("int_position_spells") }} as s
    inner join {{ ref("int_employments") }} as e
        on e.person_id = s.person_id
        and {{ is_employed("e.service_start_date", "e.end_date", "s.start_date") }}
    where s.spell_status = 'valid'
),

versions as (
    select
        s.position_id,
        cast(s.spell_number as integer) as spell_number,
        s.person_id,
        s.employment_number,
        {{ later("c.changed_on", "s.start_date") }} as valid_from,
        {{ earlier("c.replaced_on", "s.end_date") }} as valid_to,
        {%- for column in version_columns %}
        c.{{ column }},
        {%- endfor %}
        s.held_since,
        s.first_seen as first_snapshot_date,
        c.first_seen as snapshot_date
    from valid_spells as s
    inner join spell_mapping as m
        on m.position_id = s.position_id and m.original_number = s.source_spell_number
    inner join changes as c
        on c.position_id = s.position_id and c.spell_number = m.spell_number
)

select
    position_id,
    spell_number,
    person_id,
    employment_number,
    valid_from,
    valid_to,
    {{ version_columns | join(", ") }},
    held_since,
    first_snapshot_date,
    snapshot_date
from versions
where valid_from < valid_to
