-- The days on which a person's main position can change.
with change_dates as (
    select person_id, valid_from as change_date from {{ ref("dim_position_history") }}
    union
    select person_id, valid_to from {{ ref("dim_position_history") }}
),

-- The positions that are live on each of those days, longest held first. A day in a short gap
-- has none, so the position before the gap runs on.
candidates as (
    select
        h.person_id,
        h.employment_number,
        d.change_date,
        h.position_id,
        {%- for column in job_columns() %}
        h.{{ column }},
        {%- endfor %}
        h.snapshot_date,
        row_number() over (
            partition by h.person_id, d.change_date
            order by h.held_since, h.first_snapshot_date, h.position_id, h.spell_number
        ) as seniority
    from change_dates as d
    inner join {{ ref("dim_position_history") }} as h
        on h.person_id = d.person_id
        and {{ is_employed("h.valid_from", "h.valid_to", "d.change_date") }}
)

select
    c.person_id,
    c.employment_number,
    case
        when row_number() over (
            partition by c.person_id, c.employment_number order by c.change_date
        ) = 1 then e.start_date
        else c.change_date
    end as valid_from,
    coalesce(
        lead(c.change_date) over (
            partition by c.person_id, c.employment_number order by c.change_date
        ),
        e.end_date,
        {{ end_of_time() }}
    ) as valid_to,
    c.position_id,
    {%- for column in job_columns() %}
    c.{{ column }},
    {%- endfor %}
    c.snapshot_date
from candidates as c
inner join {{ ref("fct_employment") }} as e
    on e.person_id = c.person_id and e.employment_number = c.employment_number
where c.seniority = 1
