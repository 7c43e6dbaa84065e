{%- set state_columns = [
    "position_id", "first_seen", "last_seen", "next_snapshot_date", "associate_id",
    "termination_date", "has_leaver_status", "reason_code",
] | join(", ") %}
{%- set start_columns = "hire_date, stated_start, starts_on_rehire, start_date" %}

with states as (
    select
        {{ state_columns }},
        p.hire_date,
        p.rehire_date,
        max(p.rehire_date) {{ so_far("position_id") }} as latest_rehire_date,
        min(s.change_date) over (partition by position_id) as appeared_on
    from {{ ref("stg_position_states") }} as p
    inner join {{ ref("int_snapshots") }} as s on s.snapshot_date = p.first_seen
),

-- A run is a row that gives a value and the rows after it that leave it blank. A leaver's row
-- that is back at the exit before the rehire gives "no Rehire Date": the rehire was taken back.
runs as (
    select
        {{ state_columns }},
        hire_date,
        rehire_date,
        appeared_on,
        count(associate_id) {{ so_far("position_id") }} as id_run,
        count(hire_date) {{ so_far("position_id") }} as hire_run,
        count(hire_date) {{ so_far("position_id, associate_id") }} as hire_dates_of_id,
        sum(case
            when rehire_date is not null then 1
            when has_leaver_status = 1 and hire_date is not null
                and termination_date < latest_rehire_date
                then 1
            else 0
        end) {{ so_far("position_id") }} as rehire_run
    from states
),

-- A blank never replaces a known start. A new Associate ID that comes without a Hire Date takes
-- the one that it is given later, because the known one may be the last holder's.
known_values as (
    select
        {{ state_columns }},
        appeared_on,
        max(associate_id) over (partition by position_id, id_run) as known_id,
        coalesce(
            case
                when hire_run > 0 and hire_dates_of_id = 0
                    then min(hire_date) over (partition by position_id, associate_id)
            end,
            max(hire_date) over (partition by position_id, hire_run)
        ) as hire_date,
        max(rehire_date) over (partition by position_id, rehire_run) as rehire_date
    from runs
),

starts as (
    select {{ state_columns }}, appeared_on, known_id, hire_date, {{ select_start() }}
    from known_values
),

with_previous as (
    select
        {{ state_columns }},
        hire_date,
        stated_start,
        starts_on_rehire,
        coalesce(stated_start, appeared_on) as start_date,
        lag(coalesce(stated_start, appeared_on))
            over (partition by position_id order by first_seen) as previous_start,
        lag(known_id) over (partition by position_id order by first_seen) as previous_id,
        coalesce(associate_id, first_value(associate_id) over (
            partition by position_id, stated_start
            order by case when associate_id is null then 1 else 0 end, first_seen
            rows between unbounded preceding and current row
        )) as id_of_start
    from starts
),

-- A new Associate ID together with a later start is a new holder. Any other is a correction.
holders as (
    select
        {{ state_columns }},
        {{ start_columns }},
        1 + sum(case
            when start_date > previous_start and id_of_start <> previous_id then 1 else 0
        end) {{ so_far("position_id") }} as holder_number
    from with_previous
),

-- A Termination Date taken away is rescinded, but not while the status still says that they left.
termination_runs as (
    select
        {{ state_columns }},
        {{ start_columns }},
        holder_number,
        sum(case when termination_date is null and has_leaver_status = 1 then 0 else 1 end)
            {{ so_far("position_id, holder_number") }} as termination_run,
        first_value(associate_id) over (
            partition by position_id, holder_number
            order by case when associate_id is null then 1 else 0 end, first_seen desc
            rows between unbounded preceding and current row
        ) as newest_id
    from holders
)

select
    position_id,
    first_seen,
    last_seen,
    next_snapshot_date,
    holder_number,
    {{ person_id("newest_id", "position_id") }} as person_id,
    {{ start_columns }},
    has_leaver_status,
    max(termination_date) over (partition by position_id, holder_number, termination_run)
        as termination_date,
    coalesce(
        reason_code,
        max(case when termination_date is not null then reason_code end)
            over (partition by position_id, holder_number, termination_run)
    ) as reason_code
from termination_runs
