select problem, cast(count(distinct position_id) as integer) as positions
from {{ ref("fct_fix_list") }}
group by problem
