{{ config(alias="fct_person_month") }}

{%- set traits = ["annual_pay", "paid_fte", "currency", "gender", "ethnicity"]
    + own_columns(restricted=true) %}

with age_bands as (
    {{ select_bands([
        ("Under 25", 0), ("25 to 34", 25), ("35 to 44", 35), ("45 to 54", 45), ("55 to 64", 55),
        ("65 or over", 65),
    ]) }}
),

-- Only the year of birth is kept, so the age is the one reached in the calendar year.
ages as (
    select
        r.person_id,
        r.valid_from,
        r.valid_to,
        r.is_main,
        {{ traits | join(", ") }},
        b.band as age_band,
        case when b.from_years > 0 then {{ new_years_day("r.birth_year + b.from_years") }} end
            as band_from,
        {{ new_years_day("r.birth_year + b.to_years") }} as band_to
    from {{ ref("restricted_assignments") }} as r
    left join age_bands as b on r.birth_year is not null
),

-- Each stretch is split where it passes into the next band of age, and gets its job's attributes.
banded as (
    select
        a.employment_number,
        g.person_id,
        {{ later("g.band_from", "g.valid_from") }} as valid_from,
        {{ earlier("g.band_to", "g.valid_to") }} as valid_to,
        g.is_main,
        a.promoted_on,
        case when g.is_main = 1 then a.fte end as fte,
        {{ (job_columns() + detail_columns() + own_columns() + traits) | join(", ") }},
        g.age_band
    from ages as g
    inner join {{ ref("int_assignments") }} as a
        on a.person_id = g.person_id
        and {{ is_employed("a.valid_from", "a.valid_to", "g.valid_from") }}
),

stretches as (
    select * from banded where valid_from < valid_to
),

{{ select_person_months(restricted=true) }}
