{%- set state_columns = [
    "position_id", "first_seen", "last_seen", "next_snapshot_date", "associate_id", "hire_date",
    "position_status", "has_leaver_status",
] | join(", ") %}

with starts as (
    select {{ state_columns }}, termination_date, worker_category, {{ select_start() }}
    from {{ ref("stg_position_states") }}
)

select
    {{ state_columns }},
    {{ is_in_population("worker_category") }} as is_counted,
    stated_start,
    {{ select_end() }}
from starts
