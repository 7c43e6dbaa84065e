{%- set listed_domains = [] %}
{%- for domain in setting("work_email_domains") %}
    {%- do listed_domains.append(domain.strip().lstrip("@")) %}
{%- endfor %}

with newest as (
    select snapshot_date from {{ ref("dim_snapshot") }} where next_snapshot_date is null
),

live as (
    select distinct
        h.position_id, h.person_id, h.manager_position_id, h.position_status, n.snapshot_date
    from {{ ref("dim_position_history") }} as h
    inner join newest as n on {{ is_employed("h.valid_from", "h.valid_to", "n.snapshot_date") }}
),

-- Addresses are read here alone, and no part of one is stored.
addresses as (
    select
        {{ clean_text("f.PositionID") }} as position_id,
        max(lower({{ clean_text("f.WorkEmail") }})) as work_email
    from {{ source("star", "FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    inner join newest as n on n.snapshot_date = k.snapshot_date
    group by {{ clean_text("f.PositionID") }}
),

with_domains as (
    select
        l.position_id,
        l.person_id,
        l.manager_position_id,
        l.position_status,
        l.snapshot_date,
        substring(a.work_email, {{ dbt.position("'@'", "a.work_email") | trim }} + 1, 255)
            as email_domain
    from live as l
    left join addresses as a on a.position_id = l.position_id
),

domain_counts as (
    select
        email_domain,
        count(*) as positions,
        max(count(*)) over () as most_positions,
        sum(count(*)) over () as all_positions
    from with_domains
    where email_domain is not null
    group by email_domain
)

select
    p.position_id,
    p.person_id,
    p.manager_position_id,
    p.position_status,
    p.snapshot_date,
    case
        when p.email_domain is null then 0
        {%- if listed_domains %}
        when {{ is_among("p.email_domain", listed_domains, ignore_case=true) }} then 0
        {%- else %}
        when d.positions = d.most_positions then 0
        when d.positions >= 3 and d.positions * 20 >= d.all_positions then 0
        {%- endif %}
        else 1
    end as has_unusual_email
from with_domains as p
left join domain_counts as d on d.email_domain = p.email_domain
