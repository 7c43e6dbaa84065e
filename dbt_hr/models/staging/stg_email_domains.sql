{%- set listed_domains = [] %}
{%- for domain in setting("work_email_domains") %}
    {%- do listed_domains.append(domain.strip().lstrip("@")) %}
{%- endfor %}

with addresses as (
    select
        {{ clean_text("f.PositionID") }} as position_id,
        max(lower({{ clean_text("f.WorkEmail") }})) as work_email
    from {{ star_table("FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    inner join {{ ref("stg_snapshots") }} as s on s.snapshot_date = k.snapshot_date
    where s.next_snapshot_date is null
    group by {{ clean_text("f.PositionID") }}
),

domains as (
    select
        position_id,
        substring(work_email, {{ dbt.position("'@'", "work_email") | trim }} + 1, 255)
            as email_domain
    from addresses
)

-- A number stands for each domain, because even a domain can name a person.
select
    position_id,
    cast(dense_rank() over (order by email_domain) as integer) as domain_number,
    case when {{ is_among("email_domain", listed_domains, ignore_case=true) }} then 1 else 0 end
        as is_listed_domain
from domains
where position_id is not null and email_domain is not null
