-- LoadLog is read before any other source, so that a load during the build leaves the marts stale.
-- depends_on: {{ ref("stg_loads") }}

with members as (
    {{ select_members("department", "DimDepartment", description_at=2) }}

    union all

    {{ select_members("location", "DimLocation", description_at=3) }}

    union all

    {{ select_members("cost_center", "DimCostCenter", description_at=2) }}

    union all

    {{ select_members("job_function", "DimJobFunction", description_at=2) }}

    union all

    {{ select_members("termination_reason", "DimTerminationReason", description_at=2) }}
),

-- Each code gets one name and each key one code, because the old script doubled some rows.
ranked as (
    select
        member_type,
        member_key,
        member_code,
        max(member_name) over (partition by member_type, member_code) as member_name,
        row_number() over (partition by member_type, member_key order by member_code) as row_rank
    from members
    where member_key is not null and upper(member_code) <> 'UNDF'
)

select member_type, member_key, member_code, coalesce(member_name, member_code) as member_name
from ranked
where row_rank = 1
