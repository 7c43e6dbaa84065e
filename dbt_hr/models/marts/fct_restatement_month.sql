select
    month_start,
    cause,
    cast(count(*) as integer) as people,
    {{ total("headcount_change") }} as headcount_change
from {{ ref("fct_restatement") }}
group by month_start, cause
