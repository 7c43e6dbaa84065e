-- Built last, so that a failed model or test anywhere leaves it empty.
{%- for mart in [
    "fct_early_attrition_month", "fct_fix_count", "fct_restatement_month",
    "fct_span_of_control_month", "fct_tenure_month", "fct_turnover", "fct_workforce_group_month",
] %}
-- depends_on: {{ ref(mart) }}
{%- endfor %}

with snapshots as (
    select max(snapshot_date) as newest_snapshot_date, cast(count(*) as integer) as snapshots
    from {{ ref("dim_snapshot") }}
),

loads as (
    select coalesce(max(load_id), 0) as last_load_id from {{ ref("stg_loads") }}
)

select s.newest_snapshot_date, s.snapshots, l.last_load_id
from snapshots as s
cross join loads as l
