{%- set traits = (["gender", "ethnicity", "birth_year"] + own_columns(restricted=true)) | join(", ") %}

-- A state lasts until the position's next one, also across snapshots that lack the position.
with states as (
    select
        position_id,
        snapshot_date as first_seen,
        coalesce(
            lead(snapshot_date) over (partition by position_id order by snapshot_date),
            {{ end_of_time() }}
        ) as replaced_on,
        annual_pay,
        currency,
        {{ traits }}
    from {{ ref("restricted_changes") }}
    where is_gone = 0
),

-- A position's days are split among the states that its holder's snapshots showed. As with every
-- attribute, the first state reaches back and the last runs on.
pieces as (
    select
        l.person_id,
        l.seniority,
        case
            when s.first_seen <= l.snapshot_date then l.valid_from
            else {{ later("s.first_seen", "l.valid_from") }}
        end as valid_from,
        case
            when s.replaced_on > l.last_snapshot_date then l.valid_to
            else {{ earlier("s.replaced_on", "l.valid_to") }}
        end as valid_to,
        case when l.is_summed = 1 then s.annual_pay end as annual_pay,
        l.fte,
        s.currency,
        {{ traits }}
    from {{ ref("int_live_positions") }} as l
    inner join states as s
        on s.position_id = l.position_id
        and s.first_seen <= l.last_snapshot_date
        and s.replaced_on > l.snapshot_date
),

-- The days on which any of a person's positions changes.
change_dates as (
    select distinct person_id, valid_from from pieces where valid_from < valid_to
),

-- The positions that a person holds from each of those days until the next.
live as (
    select
        d.person_id,
        d.valid_from,
        min(p.valid_to) over (partition by d.person_id, d.valid_from) as valid_to,
        p.seniority,
        p.annual_pay,
        p.fte,
        p.currency,
        {{ traits }}
    from change_dates as d
    inner join pieces as p
        on p.person_id = d.person_id
        and {{ is_employed("p.valid_from", "p.valid_to", "d.valid_from") }}
),

-- Pay in another currency than the main position's gets a row of its own, which counts nobody.
-- paid_fte is the FTE that the pay is for, so it is unknown if a paid position has none.
pay as (
    select
        person_id,
        valid_from,
        currency,
        sum(annual_pay) as annual_pay,
        case
            when count(case when annual_pay > 0 and fte is null then 1 end) = 0
                then sum(case when annual_pay > 0 then fte end)
        end as paid_fte,
        case when min(seniority) = 1 then 1 else 0 end as is_main
    from live
    group by person_id, valid_from, currency
)

select
    l.person_id,
    l.valid_from,
    l.valid_to,
    p.is_main,
    {{ typed("p.annual_pay", "decimal") }} as annual_pay,
    {{ typed("p.paid_fte", "decimal") }} as paid_fte,
    p.currency,
    {{ traits }}
from live as l
inner join pay as p on p.person_id = l.person_id and p.valid_from = l.valid_from
where l.seniority = 1 and (p.is_main = 1 or p.annual_pay is not null)
