{#- A dimension that the old script used has its own column names, so they are read by position. #}
{%- set dimensions = [
    ("department", source("star", "DimDepartment"), 2),
    ("location", source("star", "DimLocation"), 3),
    ("termination_reason", source("star", "DimTerminationReason"), 2),
] %}

with listed as (
    {%- for member_type, relation, description_at in dimensions %}
    {%- set columns = adapter.get_columns_in_relation(relation) %}
    {%- set names = [] %}
    {%- for column in columns %}
        {%- do names.append('"' ~ column.name.replace('"', '""') ~ '"') %}
    {%- endfor %}
    {%- if execute and flags.WHICH in ["build", "run"] and names | length <= description_at %}
        {%- do exceptions.raise_compiler_error(
            relation ~ " is missing or has too few columns. Run `hr-platform doctor`."
        ) %}
    {%- endif %}
    select
        {{ as_text("'" ~ member_type ~ "'") }} as member_type,
        {{ names[0] }} as member_key,
        {{ clean_text(names[1]) }} as member_code,
        coalesce(
            {{ clean_text(names[description_at]) }},
            {{ clean_text(names[2]) }}
        ) as member_name
    from {{ relation }}
    {%- if columns[1] and columns[1].is_number() %}
    where {{ names[1] }} <> 0 -- which is UNDF among integer codes
    {%- endif %}
    {{ "union all" if not loop.last }}
    {%- endfor %}
),

ranked as (
    select
        member_type,
        member_key,
        member_code,
        max(member_name) over (partition by member_type, member_code) as member_name,
        row_number() over (partition by member_type, member_key order by member_code) as choice
    from listed
    where member_key <> 0 and upper(member_code) <> 'UNDF'
)

select member_type, member_key, member_code, coalesce(member_name, member_code) as member_name
from ranked
where choice = 1
