{%- set version_columns = job_columns() + ["position_status"] + detail_columns()
    + ["fte", "is_primary"] + own_columns() %}

with with_previous as (
    select
        position_id,
        spell_number,
        first_seen,
        has_promotion_reason,
        {%- for column in version_columns %}
        {{ column }},
        lag({{ column }}) over (partition by position_id, spell_number order by first_seen)
            as previous_{{ column }},
        {%- endfor %}
        lag(first_seen) over (partition by position_id, spell_number order by first_seen)
            as previous_first_seen
    from {{ ref("int_job_states") }}
),

-- A change holds from the first snapshot that shows it, because ADP does not date it.
changes as (
    select
        position_id,
        spell_number,
        first_seen,
        has_promotion_reason,
        {{ version_columns | join(", ") }},
        case when previous_first_seen is not null then first_seen end as changed_on,
        lead(first_seen) over (partition by position_id, spell_number order by first_seen)
            as replaced_on
    from with_previous
    where previous_first_seen is null
        {%- for column in version_columns %}
        or {{ differs(column, "previous_" ~ column) }}
        {%- endfor %}
),

-- A position that came with another's start, once that one's exit was known, is its transfer.
transfers as (
    select s.position_id, s.spell_number, s.start_date, max(x.end_date) as transferred_on
    from {{ ref("int_counted_spells") }} as s
    inner join {{ ref("int_counted_spells") }} as x
        on x.person_id = s.person_id and x.start_date = s.start_date
    where x.end_snapshot_date <= s.first_seen
        and x.end_date < coalesce(s.end_date, {{ end_of_time() }})
    group by s.position_id, s.spell_number, s.start_date
),

spells as (
    select
        s.position_id,
        s.spell_number,
        s.states_spell_number,
        s.person_id,
        e.employment_number,
        s.start_date as held_since,
        -- A position whose start precedes a snapshot that lacked it may only continue another.
        case
            when s.start_date <= f.previous_snapshot_date
                then {{ later("t.transferred_on", "s.first_seen") }}
            else coalesce(t.transferred_on, s.start_date)
        end as certain_since,
        s.first_seen,
        s.last_seen,
        {{ later("s.start_date", "e.start_date") }} as start_date,
        coalesce(s.end_date, {{ end_of_time() }}) as end_date
    from {{ ref("int_counted_spells") }} as s
    inner join {{ ref("stg_snapshots") }} as f on f.snapshot_date = s.first_seen
    inner join {{ ref("int_employments") }} as e
        on e.person_id = s.person_id
        and {{ is_employed("e.service_start_date", "e.end_date", "s.start_date") }}
    left join transfers as t
        on t.position_id = s.position_id
        and t.spell_number = s.spell_number
        and t.start_date = s.start_date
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
        c.has_promotion_reason,
        s.held_since,
        s.certain_since,
        s.first_seen as first_snapshot_date,
        s.last_seen as last_snapshot_date,
        c.first_seen as snapshot_date
    from spells as s
    inner join changes as c
        on c.position_id = s.position_id and c.spell_number = s.states_spell_number
)

select
    position_id,
    spell_number,
    person_id,
    employment_number,
    valid_from,
    valid_to,
    {{ version_columns | join(", ") }},
    has_promotion_reason,
    held_since,
    certain_since,
    first_snapshot_date,
    last_snapshot_date,
    snapshot_date
from versions
where valid_from < valid_to
