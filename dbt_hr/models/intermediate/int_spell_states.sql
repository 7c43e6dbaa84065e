{%- set holder = "position_id, holder_number" %}
{%- set state_columns = [
    holder, "person_id", "first_seen", "last_seen", "next_snapshot_date", "hire_date",
    "stated_start", "starts_on_rehire", "start_date", "reason_code",
] | join(", ") %}
{%- set end_columns = "stated_end, kept_termination, is_undated" %}

-- A status run is a row without a leaver's status, and the rows after it that have one.
with stated as (
    select
        {{ state_columns }},
        termination_date,
        has_leaver_status,
        {{ select_end() }},
        sum(1 - has_leaver_status) {{ so_far(holder) }} as status_run,
        min(first_seen) over (partition by {{ holder }}, stated_start) as start_first_seen
    from {{ ref("int_filled_states") }}
),

-- What the last row without a leaver's status said. A future hire stops being one once the
-- snapshots have shown them at work for longer than an entry can be late.
before_leaving as (
    select
        {{ state_columns }},
        {{ end_columns }},
        termination_date,
        max(case
            when has_leaver_status = 0 and start_first_seen < stated_start
                and {{ days_from("stated_start", "last_seen") }} <= {{ setting("late_entry_days") }}
                then start_first_seen
        end) over (partition by {{ holder }}, status_run) as future_hire_seen,
        max(case
            when has_leaver_status = 0 and termination_date < start_first_seen then termination_date
        end) over (partition by {{ holder }}, status_run) as old_termination
    from stated
),

-- A future hire who is then Terminated on a date before their start never began. The date of an
-- earlier spell, which their row already had, does not show that.
no_shows as (
    select
        {{ state_columns }},
        {{ end_columns }},
        case
            when is_undated = 1 and future_hire_seen is not null
                and {{ differs("termination_date", "old_termination") }}
                then termination_date
        end as called_off_on
    from before_leaving
),

ends as (
    select
        {{ state_columns }},
        coalesce(called_off_on, stated_end) as stated_end,
        case when called_off_on is null then kept_termination end as kept_termination,
        case when called_off_on is null then is_undated else 0 end as is_undated
    from no_shows
),

-- Consecutive rows that show a termination without a date get the same undated_run, so that the
-- exit can be dated on the first of them.
undated_runs as (
    select
        {{ state_columns }},
        {{ end_columns }},
        case when is_undated = 1 then sum(1 - is_undated) {{ so_far(holder) }} end as undated_run
    from ends
),

-- The exit that each row would give if it were the last of its spell.
exits as (
    select
        {{ state_columns }},
        {{ end_columns }},
        undated_run,
        case
            when stated_end is not null then stated_end
            when is_undated = 1
                then min(first_seen) over (partition by {{ holder }}, undated_run, stated_start)
            when lead(first_seen) over (partition by {{ holder }} order by first_seen)
                > next_snapshot_date
                then next_snapshot_date
        end as exit_date
    from undated_runs
),

with_previous as (
    select
        {{ state_columns }},
        {{ end_columns }},
        undated_run,
        lag(start_date) over (partition by {{ holder }} order by first_seen) as previous_start,
        lag(exit_date) over (partition by {{ holder }} order by first_seen) as previous_exit
    from exits
),

-- The starts that moved past a kept Termination Date, which may have been entered only later.
moves_past_kept_dates as (
    select distinct m.position_id as moved_position_id, m.first_seen as moved_on
    from with_previous as m
    inner join ends as k
        on k.position_id = m.position_id
        and k.holder_number = m.holder_number
        and k.first_seen >= m.first_seen
    where m.previous_start <= k.kept_termination and k.kept_termination < m.start_date
)

-- Each holder opens a spell, and so does a start that moves to after an exit.
select
    {{ state_columns }},
    {{ end_columns }},
    undated_run,
    sum(case
        when previous_start is null or moved_on is not null then 1
        when start_date > previous_start and start_date > previous_exit then 1
        else 0
    end) {{ so_far("position_id") }} as spell_number
from with_previous
left join moves_past_kept_dates on moved_position_id = position_id and moved_on = first_seen
