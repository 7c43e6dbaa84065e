with snapshots as (
    select min(snapshot_date) as first_date, max(snapshot_date) as newest_date
    from {{ ref("stg_snapshots") }}
),

-- Where most people have no start date, the days before the first snapshot cannot be counted.
first_people as (
    select count(*) as people, count(case when e.start_type = 'appeared' then 1 end) as undated
    from {{ ref("int_employments") }} as e
    inner join snapshots as s on {{ is_employed("e.start_date", "e.end_date", "s.first_date") }}
),

listed_exits as (
    select distinct
        {{ person_id("p.associate_id", "p.position_id") }} as person_id,
        p.stated_end as exit_date,
        s.first_date
    from {{ ref("int_stated_spells") }} as p
    inner join snapshots as s on s.first_date = p.first_seen
    where p.is_counted = 1
        and p.stated_start < p.stated_end
        and {{ is_listed_leaver("p.stated_end", "p.has_leaver_status", "s.first_date") }}
),

ranked_exits as (
    select
        exit_date,
        row_number() over (order by exit_date, person_id) as exit_number,
        coalesce(lead(exit_date) over (order by exit_date, person_id), first_date) as next_date
    from listed_exits
),

-- Up to four exits that lie years before the rest are records that a purge missed. They do not
-- show that nobody else left in those years.
strays as (
    select coalesce(max(exit_number), 0) as exits
    from ranked_exits
    where exit_number < 5 and {{ add_to_date("month", 24, "exit_date") }} < next_date
),

earliest_exits as (
    select min(e.exit_date) as exit_date
    from ranked_exits as e
    inner join strays as s on e.exit_number > s.exits
)

select
    s.first_date as first_snapshot_date,
    s.newest_date as newest_snapshot_date,
    case when 2 * p.undated > p.people then s.first_date end as counted_since,
    case when 2 * p.undated <= p.people then e.exit_date end as earliest_exit_date
from snapshots as s
cross join first_people as p
cross join earliest_exits as e
where s.first_date is not null
