{%- set version_columns = job_columns() + detail_columns() + own_columns() + [
    "fte", "has_promotion_reason", "first_snapshot_date", "last_snapshot_date", "snapshot_date",
] %}

-- The days on which a person's positions, or the main one among them, can change.
with change_dates as (
    select person_id, valid_from as change_date from {{ ref("int_position_versions") }}
    union
    select person_id, valid_to from {{ ref("int_position_versions") }}
    union
    select person_id, certain_since from {{ ref("int_position_versions") }}
    where valid_from < certain_since and certain_since < valid_to
),

-- The positions that are live on each of those days: the primary one, then the longest held.
-- Corrected dates can leave two spells of a position live at once, and repeat_number tells them.
candidates as (
    select
        v.person_id,
        v.employment_number,
        d.change_date,
        v.position_id,
        {%- for column in version_columns %}
        v.{{ column }},
        {%- endfor %}
        case when v.certain_since <= d.change_date then 1 else 0 end as is_certain,
        row_number() over (
            partition by v.person_id, d.change_date
            order by
                case when v.is_primary = 1 and v.certain_since <= d.change_date then 0 else 1 end,
                v.held_since,
                v.certain_since,
                v.first_snapshot_date,
                v.position_id,
                v.spell_number
        ) as seniority,
        row_number() over (
            partition by v.person_id, d.change_date, v.position_id
            order by v.certain_since, v.spell_number
        ) as repeat_number
    from change_dates as d
    inner join {{ ref("int_position_versions") }} as v
        on v.person_id = d.person_id
        and {{ is_employed("v.valid_from", "v.valid_to", "d.change_date") }}
),

-- A day in a short gap has no live position, so the stretch before the gap runs on.
stretches as (
    select
        person_id,
        change_date,
        max(is_certain) as has_certain,
        lag(change_date) over (partition by person_id, employment_number order by change_date)
            as previous_change,
        lead(change_date) over (partition by person_id, employment_number order by change_date)
            as next_change
    from candidates
    group by person_id, employment_number, change_date
)

select
    c.person_id,
    c.employment_number,
    case when s.previous_change is null then e.start_date else c.change_date end as valid_from,
    coalesce(s.next_change, e.end_date, {{ end_of_time() }}) as valid_to,
    cast(c.seniority as integer) as seniority,
    -- A transfer that keeps its Hire Date must not double the FTE and the pay of earlier months.
    case
        when c.is_certain = 1 and c.repeat_number = 1 then 1
        when s.has_certain = 0 and c.seniority = 1 then 1
        else 0
    end as is_summed,
    {%- for column in version_columns %}
    c.{{ column }},
    {%- endfor %}
    c.position_id
from candidates as c
inner join stretches as s on s.person_id = c.person_id and s.change_date = c.change_date
inner join {{ ref("int_employments") }} as e
    on e.person_id = c.person_id and e.employment_number = c.employment_number
