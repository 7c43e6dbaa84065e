with banded as (
    select
        m.month_start,
        {{ days_from("e.service_start_date", "m.closing_day") }} as tenure_days,
        case
            {%- for years in [1, 3, 5, 10] %}
            when {{ add_to_date("year", years, "e.service_start_date") }} > m.closing_day
                then {{ loop.index }}
            {%- endfor %}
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
    avg({{ ratio("tenure_days", "365.25") }}) as average_tenure_years
from banded
group by month_start, band_order
