{# A value of [metrics] in hr.toml. It comes as JSON, so Jinja never reads it as a template. #}
{% macro setting(name) %}
    {{ return(fromjson(env_var("HR_DBT_METRICS"))[name]) }}
{% endmacro %}

{% macro text_literal(text) -%}
    {%- set text = text.replace("\\", "\\\\") if target.type == "snowflake" else text -%}
    '{{ text.replace("'", "''") }}'
{%- endmacro %}

{% macro is_among(expression, texts, ignore_case=false) -%}
    {%- set fold = "upper" if ignore_case else "" -%}
    {%- if texts -%}
        {{ fold }}({{ expression }}) in (
            {%- for text in texts %}{{ fold }}({{ text_literal(text) }}){{ ", " if not loop.last }}{% endfor -%}
        )
    {%- else -%}
        1 = 0
    {%- endif -%}
{%- endmacro %}

{# Codes match exactly or, failing that, whatever their case and a number's leading zeros. #}
{% macro reason_class(code) -%}
    case
        {%- for loosely in [false, true] %}
        {%- for kind in ["voluntary", "involuntary"] %}
            {%- set spellings = [] %}
            {%- for listed in setting(kind ~ "_reasons") | map("trim") %}
                {%- do spellings.append(listed) %}
                {%- for zeros in range(20) if loosely and listed.isdigit() %}
                    {%- do spellings.append("0" * zeros ~ (listed.lstrip("0") or "0")) %}
                {%- endfor %}
            {%- endfor %}
        when {{ is_among(code, spellings, ignore_case=loosely) }} then '{{ kind }}'
        {%- endfor %}
        {%- endfor %}
        else 'unclassified'
    end
{%- endmacro %}
