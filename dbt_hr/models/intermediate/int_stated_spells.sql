{%- set in_order = "over (partition by position_id order by first_seen)" %}
{%- set so_far = "over (partition by position_id order by first_seen
        rows between unbounded preceding and current row)" %}
{%- set carried = (
    ["position_id", "first_seen", "last_seen", "next_snapshot_date", "associate_id", "hire_date",
     "position_status", "reason_code"] + job_columns()
) | join(", ") %}
{%- set stated = "stated_start, starts_on_rehire, stated_end, kept_termination, is_undated" %}
{%- set undated = "has_left = 1 and (termination_date is null or termination_date < stated_start)" %}

with started as (
    select
        {{ carried }},
        termination_date,
        case
            when rehire_date > hire_date then rehire_date else coalesce(hire_date, rehire_date)
        end as stated_start,
        {{ one_if("rehire_date > hire_date or (hire_date is null and rehire_date is not null)") }}
            as starts_on_rehire,
        {{ one_if("position_status in ('terminated', 'retired', 'deceased')") }} as has_left
    from {{ ref("stg_position_states") }}
),

ended as (
    select
        {{ carried }},
        stated_start,
        starts_on_rehire,
        case
            when stated_start is null or termination_date >= stated_start then termination_date
        end as stated_end,
        case
            when termination_date < stated_start and (starts_on_rehire = 1 or has_left = 0)
                then termination_date
        end as kept_termination,
        {{ one_if(undated) }} as is_undated,
        -- The same on each of an unbroken run of rows whose status says that the person has left.
        case when {{ undated }} then sum(1 - {{ one_if(undated) }}) {{ so_far }} end as leaver_run
    from started
),

-- The exit that each row shows, were it the last of its spell.
exits as (
    select
        {{ carried }},
        {{ stated }},
        leaver_run,
        case
            when stated_end is not null then stated_end
            when is_undated = 1
                then min(first_seen) over (partition by position_id, leaver_run, stated_start)
            when lead(first_seen) {{ in_order }} > next_snapshot_date then next_snapshot_date
        end as exit_date
    from ended
),

compared as (
    select
        {{ carried }},
        {{ stated }},
        leaver_run,
        lag(coalesce(stated_start, first_seen)) {{ in_order }} as previous_start,
        lag(exit_date) {{ in_order }} as previous_exit
    from exits
)

select
    {{ carried }},
    {{ stated }},
    leaver_run,
    1 + sum({{ one_if(
        "stated_start > previous_start"
        ~ " and (stated_start > previous_exit or kept_termination >= previous_start)"
    ) }}) {{ so_far }} as spell_number
from compared
