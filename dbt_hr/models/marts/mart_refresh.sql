-- These marts put it after every other model and test, so that any failure leaves it empty.
-- depends_on: {{ ref("bridge_reporting_line") }}
-- depends_on: {{ ref("dim_cost_center") }}
-- depends_on: {{ ref("dim_department") }}
-- depends_on: {{ ref("dim_job_function") }}
-- depends_on: {{ ref("dim_location") }}
-- depends_on: {{ ref("dim_payroll_company") }}
-- depends_on: {{ ref("fct_early_attrition_month") }}
-- depends_on: {{ ref("fct_fix_count") }}
-- depends_on: {{ ref("fct_restatement_month") }}
-- depends_on: {{ ref("fct_span_of_control_month") }}
-- depends_on: {{ ref("fct_tenure_month") }}
-- depends_on: {{ ref("fct_workforce_group_month") }}
{%- if attributes(restricted=true) %}
-- depends_on: {{ ref("restricted_person_month") }}
{%- endif %}

with snapshots as (
    select max(snapshot_date) as newest_snapshot_date, cast(count(*) as integer) as snapshots
    from {{ ref("dim_snapshot") }}
),

loads as (
    select coalesce(max(load_id), 0) as last_load_id from {{ ref("stg_loads") }}
)

select
    s.newest_snapshot_date,
    s.snapshots,
    l.last_load_id,
    cast({{ text_literal(env_var("HR_DBT_BUILT_WITH", "unknown")) }} as {{ text_type() }})
        as built_with
from snapshots as s
cross join loads as l
{%- if not is_full_build() %}
-- Only part of the project was selected, so the other tables may be from an earlier build.
where 1 = 0
{%- endif %}
