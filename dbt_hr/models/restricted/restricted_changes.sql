{{ config(materialized="by_snapshot") }}

{%- set listed = attributes(restricted=true) | map(attribute="name") | list %}
{%- set built_in = {
    "annual_pay": "decimal", "currency": "text", "gender": "text", "ethnicity": "text",
    "birth_year": "integer",
} %}

-- Every position has a row, so that blank attributes can be told from a position that is gone.
with positions as (
    select distinct
        k.snapshot_date,
        {{ clean_text("f.PositionID") }} as position_id
        {%- for name, kind in built_in.items() %},
        {{ "a." ~ name if name in listed else typed("null", kind) }} as {{ name }}
        {%- endfor %}
        {%- for column in own_columns(restricted=true) %},
        a.{{ column }}
        {%- endfor %}
    from {{ star_table("FactEmployee") }} as f
    inner join {{ ref("stg_date_keys") }} as k on k.date_key = f.DateAutoID
    left join {{ attribute_table(restricted=true) }} as a
        on a.date_key = f.DateAutoID and a.position_id = {{ clean_text("f.PositionID") }}
    where {{ in_batch("f.DateAutoID", "keys") }} and {{ clean_text("f.PositionID") }} is not null
),

{{ select_changes(built_in | list + own_columns(restricted=true)) }}
