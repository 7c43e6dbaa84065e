{#
    The key, code and name of each row of a dimension. The columns are found by position, counted
    from 0, because a table that the old script used has column names of its own.
#}
{% macro select_members(member_type, table, description_at) -%}
    {%- set relation = stored_source(table).relation %}
    {%- set columns = adapter.get_columns_in_relation(relation) %}
    {%- set names = [] %}
    {%- for column in columns %}
        {%- do names.append('"{}"'.format(column.name.replace('"', '""'))) %}
    {%- endfor %}
    {%- if execute and flags.WHICH in ["build", "run"] and names | length <= description_at %}
        {%- do exceptions.raise_compiler_error(
            "{} is missing or has too few columns. Run `hr-platform doctor`.".format(relation)
        ) %}
    {%- endif -%}
    select
        {{ word(member_type) }} as member_type,
        {{ names[0] }} as member_key,
        {{ clean_text(names[1]) }} as member_code,
        coalesce({{ clean_text(names[description_at]) }}, {{ clean_text(names[2]) }}) as member_name
    from {{ relation }}
    {%- if columns[1] and columns[1].is_number() %}
    -- Where codes are integers, 0 stands for UNDF.
    where {{ names[1] }} <> 0
    {%- endif %}
{%- endmacro %}

{# The code of a department whose own code means something else in another payroll company. #}
{% macro company_department(company_code, department_code) -%}
    cast({{ dbt.concat([company_code, "'/'", department_code]) }} as {{ text_type() }})
{%- endmacro %}

{# The dimension of one type of code. #}
{% macro select_codes(code_type) -%}
select member_code as {{ code_type }}_code, member_name as {{ code_type }}_name
from {{ ref("int_codes") }}
where member_type = '{{ code_type }}'
{%- endmacro %}
