{{ config(materialized="by_snapshot") }}

{%- set fact_columns = [
    "associate_id", "hire_date", "rehire_date", "termination_date", "status_text",
    "department_key", "location_key", "reason_key", "payroll_company_code", "job_title",
    "manager_position_id", "cost_center_key", "job_function_key", "worker_category",
] %}
{%- set attribute_columns = [
    "business_unit", "fte", "primary_position", "voluntary", "job_change_reason",
] + own_columns() %}

with facts as (
    select
        k.snapshot_date,
        k.date_key,
        {{ clean_text("f.PositionID") }} as position_id,
        {{ clean_text("f.AssociateID") }} as associate_id,
        -- Placeholder dates become null: SQL Server stores a blank as 1900, and 9999 means "never".
        {%- for column, name in [
            ("HireDate", "hire_date"),
            ("RehireDate", "rehire_date"),
            ("TerminationDate", "termination_date"),
        ] %}
        case
            when cast(f.{{ column }} as date)
                between cast('1900-01-02' as date) and cast('9998-12-31' as date)
                then cast(f.{{ column }} as date)
        end as {{ name }},
        {%- endfor %}
        replace(lower({{ clean_text("f.PositionStatus") }}), ' ', '') as status_text,
        f.DepartmentAutoID as department_key,
        f.LocationAutoID as location_key,
        f.TerminationReasonAutoID as reason_key,
        {{ clean_text("f.PayrollCompanyCode") }} as payroll_company_code,
        {{ clean_text("f.JobTitleDescription") }} as job_title,
        {{ clean_text("f.ManagerPositionID") }} as manager_position_id,
        f.CostCenterAutoID as cost_center_key,
        f.JobFunctionAutoID as job_function_key,
        {{ clean_text("f.WorkerCategoryCode") }} as worker_category
    from {{ star_table("FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    where {{ in_batch("f.DateAutoID", "keys") }}
),

-- One row is kept for each position and snapshot, because the old script doubled some. The row
-- under the later date key wins, and then one without a Termination Date.
ranked as (
    select
        snapshot_date,
        date_key,
        position_id,
        {{ fact_columns | join(", ") }},
        row_number() over (
            partition by snapshot_date, position_id
            order by
                date_key desc,
                case when termination_date is null then 0 else 1 end,
                {{ fact_columns | join(", ") }}
        ) as row_rank
    from facts
    where position_id is not null
),

positions as (
    select r.snapshot_date, r.position_id, {{ (fact_columns + attribute_columns) | join(", ") }}
    from ranked as r
    left join {{ attribute_table(restricted=false) }} as a
        on a.date_key = r.date_key and a.position_id = r.position_id
    where r.row_rank = 1
),

{{ select_changes(fact_columns + attribute_columns) }}
