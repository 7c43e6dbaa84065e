{%- set columns = (job_columns() + detail_columns() + own_columns()) | join(", ") %}
{%- set in_order = "over (partition by person_id, employment_number order by valid_from)" %}

with summed as (
    select
        person_id,
        employment_number,
        valid_from,
        valid_to,
        seniority,
        position_id,
        {{ columns }},
        sum(case when is_summed = 1 then fte end) over (partition by person_id, valid_from) as fte,
        has_promotion_reason,
        first_snapshot_date,
        snapshot_date
    from {{ ref("int_live_positions") }}
)

select
    person_id,
    employment_number,
    valid_from,
    valid_to,
    position_id,
    {{ columns }},
    {{ typed("fte", "decimal") }} as fte,
    -- ADP leaves a reason on the row until the next change of job. So it says nothing about a
    -- position that the person has long held, and that only now becomes their main one.
    case
        when has_promotion_reason = 1
            and lower(job_title) <> lower(lag(job_title) {{ in_order }})
            and (
                position_id = lag(position_id) {{ in_order }}
                or (
                    {{ days_from("first_snapshot_date", "valid_from") }}
                        <= {{ setting("late_entry_days") }}
                    and valid_from
                        = min(valid_from) over (partition by person_id, employment_number, position_id)
                )
            )
            then valid_from
    end as promoted_on,
    snapshot_date
from summed
where seniority = 1
