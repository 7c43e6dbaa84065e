with banded as (
    select
        m.month_start,
        {{ days_from("e.service_start_date", "m.closing_day") }} as tenure_days,
        case
            {%- for _, years in tenure_bands()[1:] %}
            when {{ anniversary(years, "e.service_start_date") }} > m.closing_day
                then {{ loop.index }}
            {%- endfor %}
            else {{ tenure_bands() | length }}
        end as band_order
    from {{ ref("int_months") }} as m
    inner join {{ ref("fct_employment") }} as e
        on {{ is_employed("e.start_date", "e.end_date", "m.closing_day") }}
)

select
    month_start,
    band_order,
    cast(case band_order
        {%- for name, _ in tenure_bands() %}
        when {{ loop.index }} then '{{ name }}'
        {%- endfor %}
    end as varchar(20)) as tenure_band,
    cast(count(*) as integer) as headcount,
    -- Whole days are summed, because a sum of fractions would vary with the order of the rows.
    {{ ratio("sum(cast(tenure_days as bigint))", "count(*)") }} / 365.25 as average_tenure_years
from banded
group by month_start, band_order
