with banded as (
    select
        m.month_start,
        {{ days_from("e.service_start_date", "m.closing_day") }} as tenure_days,
        case
            when {{ add_to_date("year", 1, "e.service_start_date") }} > m.closing_day then 1
            when {{ add_to_date("year", 3, "e.service_start_date") }} > m.closing_day then 2
            when {{ add_to_date("year", 5, "e.service_start_date") }} > m.closing_day then 3
            when {{ add_to_date("year", 10, "e.service_start_date") }} > m.closing_day then 4
            else 5
        end as band_order
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_employment") }} as e
        on {{ is_employed("e.start_date", "e.end_date", "m.closing_day") }}
)

select
    month_start,
    band_order,
    cast(case band_order
        when 1 then 'Under 1 year'
        when 2 then '1 to 2 years'
        when 3 then '3 to 4 years'
        when 4 then '5 to 9 years'
        else '10 years or more'
    end as varchar(20)) as tenure_band,
    cast(count(*) as integer) as headcount,
    avg(cast(tenure_days as double precision) / 365.25) as average_tenure_years
from banded
group by month_start, band_order
