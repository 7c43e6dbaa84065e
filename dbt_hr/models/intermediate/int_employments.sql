{%- set spell_columns = [
    "person_id", "position_id", "spell_number", "start_date", "start_type", "start_snapshot_date",
    "end_date", "exit_kind", "end_snapshot_date", "reason_code", "is_voluntary",
    "last_primary_on",
] | join(", ") %}

-- covered_until is the latest end among the person's earlier spells.
with valid_spells as (
    select
        {{ spell_columns }},
        max(coalesce(end_date, {{ end_of_time() }})) over (
            partition by person_id order by start_date, position_id, spell_number
            rows between unbounded preceding and 1 preceding
        ) as covered_until
    from {{ ref("int_counted_spells") }}
),

-- A spell opens a new employment unless it starts before covered_until, or shortly after.
grouped as (
    select
        {{ spell_columns }},
        sum(case when {{ is_short_gap("covered_until", "start_date") }} then 0 else 1 end) over (
            partition by person_id order by start_date, position_id, spell_number
            rows between unbounded preceding and current row
        ) as spell_group
    from valid_spells
),

-- The spells that open and close each employment. On a tie, the one that says more wins: a hire
-- over an appearance, and a termination over a vanishing. Then the primary position does.
ranked as (
    select
        {{ spell_columns }},
        spell_group,
        row_number() over (
            partition by person_id, spell_group
            order by
                start_date,
                case start_type when 'rehire' then 1 when 'hire' then 2 else 3 end,
                position_id,
                spell_number
        ) as start_rank,
        row_number() over (
            partition by person_id, spell_group
            order by
                coalesce(end_date, {{ end_of_time() }}) desc,
                case when exit_kind = 'vanished' then 1 else 0 end,
                case when reason_code is null then 1 else 0 end,
                case when is_voluntary is null then 1 else 0 end,
                coalesce(last_primary_on, {{ start_of_time() }}) desc,
                start_date,
                position_id,
                spell_number
        ) as end_rank
    from grouped
),

first_appearances as (
    select person_id, min(first_seen) as first_seen
    from {{ ref("int_position_spells") }}
    group by person_id
),

employments as (
    select
        o.person_id,
        o.start_date as service_start_date,
        o.start_type,
        o.start_snapshot_date,
        c.end_date,
        c.exit_kind,
        c.end_snapshot_date,
        c.reason_code,
        c.is_voluntary,
        -- A new person with an old start counts from their first snapshot, so that an acquisition
        -- does not rewrite past years.
        case
            when {{ days_from("o.start_date", "s.previous_snapshot_date") }}
                > {{ setting("late_entry_days") }}
                then a.first_seen
        end as appeared_on
    from ranked as o
    inner join ranked as c on c.person_id = o.person_id and c.spell_group = o.spell_group
    inner join first_appearances as a on a.person_id = o.person_id
    inner join {{ ref("stg_snapshots") }} as s on s.snapshot_date = a.first_seen
    where o.start_rank = 1 and c.end_rank = 1
)

select
    person_id,
    cast(row_number() over (partition by person_id order by service_start_date) as integer)
        as employment_number,
    coalesce(appeared_on, service_start_date) as start_date,
    cast(case
        when appeared_on is not null or start_type = 'appeared' then 'appeared'
        when row_number() over (partition by person_id order by service_start_date) > 1
            then 'rehire'
        else start_type
    end as varchar(20)) as start_type,
    coalesce(appeared_on, start_snapshot_date) as start_snapshot_date,
    service_start_date,
    end_date,
    cast(case
        when exit_kind = 'vanished' then 'vanished'
        when exit_kind is not null then 'separation'
    end as varchar(20)) as end_type,
    end_snapshot_date,
    case when exit_kind is not null then coalesce(reason_code, 'UNDF') end as reason_code,
    cast(case
        when exit_kind = 'vanished' then 'unclassified'
        when exit_kind is not null then {{ reason_class("reason_code", "is_voluntary") }}
    end as varchar(20)) as reason_class,
    case when is_voluntary is null then 0 else 1 end as has_voluntary_flag
from employments
where appeared_on is null or end_date is null or end_date > appeared_on
