select
    month_start,
    cause,
    cast(count(*) as integer) as people,
    cast(sum(headcount_change) as integer) as headcount_change
from {{ ref("fct_restatement") }}
group by month_start, cause
