{%- set in_order = "over (partition by a.person_id, a.employment_number order by a.valid_from)" %}
{%- set moved %}
    {%- for group_type in group_types() -%}
        {{ group_type }}_code <> previous_{{ group_type }}_code{{ " or " if not loop.last }}
    {%- endfor %}
{%- endset %}
{#- Each kind of event: its type, date and snapshot, and when it happens. #}
{%- set kinds = [
    ("start_type", "start_date", "start_snapshot_date", "valid_from = start_date"),
    ("end_type", "end_date", "end_snapshot_date", "valid_to = end_date"),
    ("'move'", "valid_from", "snapshot_date", moved),
    ("'new_manager'", "valid_from", "snapshot_date", "valid_from > start_date and "
        ~ differs("manager_position_id", "previous_manager_position_id")),
    ("'new_title'", "valid_from", "snapshot_date", "valid_from > start_date and "
        ~ differs("job_title", "previous_job_title")),
] %}

with compared as (
    select
        a.person_id,
        a.employment_number,
        a.position_id,
        a.valid_from,
        a.valid_to,
        a.snapshot_date,
        {%- for column in job_columns() %}
        a.{{ column }},
        lag(a.{{ column }}) {{ in_order }} as previous_{{ column }},
        {%- endfor %}
        e.start_date,
        e.start_type,
        e.start_snapshot_date,
        e.end_date,
        e.end_type,
        e.end_snapshot_date
    from {{ ref("fct_assignment") }} as a
    inner join {{ ref("fct_employment") }} as e
        on e.person_id = a.person_id and e.employment_number = a.employment_number
),

happenings as (
    {%- for event_type, event_date, snapshot_date, condition in kinds %}
    select
        person_id,
        employment_number,
        position_id,
        cast({{ event_type }} as varchar(20)) as event_type,
        {{ event_date }} as event_date,
        {%- for column in job_columns() %}
        {{ column }},
        {{ as_text("null") if event_type == "end_type" else "previous_" ~ column }}
            as previous_{{ column }},
        {%- endfor %}
        {{ snapshot_date }} as snapshot_date
    from compared
    where {{ condition }}
    {{ "union all" if not loop.last }}
    {%- endfor %}
)

select
    m.month_start,
    h.event_date,
    h.event_type,
    h.person_id,
    h.employment_number,
    h.position_id,
    {%- for column in job_columns() %}
    h.{{ column }},
    h.previous_{{ column }},
    {%- endfor %}
    h.snapshot_date
from happenings as h
inner join {{ ref("int_months") }} as m on h.event_date between m.month_start and m.closing_day
