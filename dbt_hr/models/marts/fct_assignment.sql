with turning_days as (
    select person_id, valid_from as turning_day from {{ ref("dim_position_history") }}
    union
    select person_id, valid_to from {{ ref("dim_position_history") }}
),

-- A day in a closed gap has no candidate, so the position before it runs on.
candidates as (
    select
        h.person_id,
        h.employment_number,
        t.turning_day,
        h.position_id,
        {%- for column in job_columns() %}
        h.{{ column }},
        {%- endfor %}
        h.snapshot_date,
        row_number() over (
            partition by h.person_id, t.turning_day
            order by h.held_since, h.first_snapshot_date, h.position_id, h.spell_number
        ) as seniority
    from turning_days as t
    inner join {{ ref("dim_position_history") }} as h
        on h.person_id = t.person_id
        and {{ is_employed("h.valid_from", "h.valid_to", "t.turning_day") }}
)

select
    c.person_id,
    c.employment_number,
    case
        when row_number() over (
            partition by c.person_id, c.employment_number order by c.turning_day
        ) = 1 then e.start_date
        else c.turning_day
    end as valid_from,
    coalesce(
        lead(c.turning_day) over (
            partition by c.person_id, c.employment_number order by c.turning_day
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
