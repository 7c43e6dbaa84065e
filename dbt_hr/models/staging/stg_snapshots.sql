with dates as (
    select k.date_key, k.snapshot_date, k.fact_rows, l.load_id, l.file_name, l.checksum, l.run_id
    from {{ ref("stg_date_keys") }} as k
    left join {{ ref("stg_loads") }} as l
        on l.snapshot_date = k.snapshot_date and l.checksum is not null
),

-- The old script's dates have no entry in LoadLog. A sum of their dates and keys shows when
-- somebody has edited those.
unlogged as (
    select
        d.date_key,
        count({{ clean_text("f.PositionID") }}) as positions,
        sum(cast(
            {%- for column in ["HireDate", "RehireDate", "TerminationDate"] %}
            {%- set days = days_from(start_of_time(), "cast(f." ~ column ~ " as date)") %}
            {{ loop.index }} * coalesce({{ days }}, 0) +
            {%- endfor %}
            {%- for subject in ["Department", "Location", "CostCenter", "JobFunction"] %}
            coalesce(f.{{ subject }}AutoID, 0) +
            {%- endfor %}
            coalesce(f.TerminationReasonAutoID, 0)
        as bigint)) as value_sum
    from {{ star_table("FactEmployee") }} as f
    inner join dates as d on d.date_key = f.DateAutoID
    where d.load_id is null
    group by d.date_key
),

-- A version changes whenever the date's facts do.
versions as (
    select
        d.snapshot_date,
        sum(d.fact_rows) as fact_rows,
        d.file_name,
        d.checksum,
        d.load_id,
        {%- set parts = ["coalesce(d.run_id, '-')"] %}
        {%- for number in ["d.load_id", "sum(d.date_key)", "sum(d.fact_rows)", "sum(u.value_sum)"] %}
            {%- do parts.extend(["' '", "cast(coalesce(" ~ number ~ ", 0) as varchar(40))"]) %}
        {%- endfor %}
        {{ dbt.concat(parts) }} as facts_version
    from dates as d
    left join unlogged as u on u.date_key = d.date_key
    group by d.snapshot_date, d.file_name, d.checksum, d.load_id, d.run_id
    having d.load_id is not null or sum(u.positions) > 0
)

select
    snapshot_date,
    cast(row_number() over (order by snapshot_date) as integer) as snapshot_number,
    lag(snapshot_date) over (order by snapshot_date) as previous_snapshot_date,
    lead(snapshot_date) over (order by snapshot_date) as next_snapshot_date,
    cast(fact_rows as integer) as fact_rows,
    file_name,
    checksum,
    load_id,
    cast({{ dbt.concat([
        "facts_version", "' after '",
        "coalesce(lag(facts_version) over (order by snapshot_date), '-')",
    ]) }} as {{ text_type() }}) as stamp
from versions
