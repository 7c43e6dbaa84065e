{%- set state_columns = (
    ["position_id", "first_seen", "last_seen", "next_snapshot_date", "associate_id", "hire_date",
     "position_status", "reason_code"] + job_columns()
) | join(", ") %}
{%- set spell_columns = [
    "stated_start", "starts_on_rehire", "stated_end", "kept_termination", "is_undated",
] | join(", ") %}

with starts as (
    select
        {{ state_columns }},
        termination_date,
        case
            when rehire_date > hire_date then rehire_date else coalesce(hire_date, rehire_date)
        end as stated_start,
        case
            when rehire_date > hire_date or (hire_date is null and rehire_date is not null) then 1
            else 0
        end as starts_on_rehire,
        case when position_status in ('terminated', 'retired', 'deceased') then 1 else 0 end
            as has_leaver_status
    from {{ ref("stg_position_states") }}
),

-- A Termination Date before the start does not end this spell. ADP kept it from an earlier one.
terminations as (
    select
        {{ state_columns }},
        stated_start,
        starts_on_rehire,
        case
            when stated_start is null or termination_date >= stated_start then termination_date
        end as stated_end,
        case
            when termination_date < stated_start and (starts_on_rehire = 1 or has_leaver_status = 0)
                then termination_date
        end as kept_termination,
        case
            when has_leaver_status = 1
                and (termination_date is null or termination_date < stated_start)
                then 1
            else 0
        end as is_undated
    from starts
),

-- Consecutive rows that show a termination without a date get the same undated_run, so that the
-- exit can be dated on the first of them.
undated_runs as (
    select
        {{ state_columns }},
        {{ spell_columns }},
        case
            when is_undated = 1 then sum(1 - is_undated) over (
                partition by position_id order by first_seen
                rows between unbounded preceding and current row
            )
        end as undated_run
    from terminations
),

-- The exit that each row would give if it were the last of its spell.
exits as (
    select
        {{ state_columns }},
        {{ spell_columns }},
        undated_run,
        case
            when stated_end is not null then stated_end
            when is_undated = 1
                then min(first_seen) over (partition by position_id, undated_run, stated_start)
            when lead(first_seen) over (partition by position_id order by first_seen)
                > next_snapshot_date
                then next_snapshot_date
        end as exit_date
    from undated_runs
),

with_previous as (
    select
        {{ state_columns }},
        {{ spell_columns }},
        undated_run,
        lag(coalesce(stated_start, first_seen)) over (partition by position_id order by first_seen)
            as previous_start,
        lag(exit_date) over (partition by position_id order by first_seen) as previous_exit
    from exits
)

-- A start that moves to after an exit opens a new spell. Any other moved start is a correction.
select
    {{ state_columns }},
    {{ spell_columns }},
    undated_run,
    1 + sum(case
        when stated_start > previous_start
            and (stated_start > previous_exit or kept_termination >= previous_start)
            then 1
        else 0
    end) over (
        partition by position_id order by first_seen
        rows between unbounded preceding and current row
    ) as spell_number
from with_previous
