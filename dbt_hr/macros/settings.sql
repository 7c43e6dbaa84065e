{# A value of [metrics] in hr.toml. It comes as JSON, so Jinja never reads it as a template. #}
{% macro setting(name) %}
    {{ return(fromjson(env_var("HR_DBT_METRICS"))[name]) }}
{% endmacro %}

{# A quoted SQL string. Snowflake alone reads a backslash in one as an escape. #}
{% macro text_literal(text) -%}
    {%- set text = text.replace("\\", "\\\\") if target.type == "snowflake" else text -%}
    '{{ text.replace("'", "''") }}'
{%- endmacro %}

{# Whether the column holds one of `texts`, which may be empty although an SQL list may not. #}
{% macro is_among(column, texts, ignore_case=false) -%}
    {%- set fold = "upper" if ignore_case else "" -%}
    {%- if texts -%}
        {{ fold }}({{ column }}) in (
            {%- for text in texts -%}
                {{ fold }}({{ text_literal(text) }}){{ ", " if not loop.last }}
            {%- endfor -%}
        )
    {%- else -%}
        1 = 0
    {%- endif -%}
{%- endmacro %}

{#
    Whether an exit is voluntary, involuntary or unclassified: by a listed code, or else by ADP's
    flag. A code matches exactly or, failing that, whatever its case and leading zeros, which a
    spreadsheet may have changed.
#}
{% macro reason_class(code, flag) -%}
    {%- set voluntary = setting("voluntary_reasons") | map("trim") | list -%}
    {%- set involuntary = setting("involuntary_reasons") | map("trim") | list -%}
    case
        when {{ is_among(code, voluntary) }} then 'voluntary'
        when {{ is_among(code, involuntary) }} then 'involuntary'
        when {{ is_among(code, zero_padded(voluntary), ignore_case=true) }} then 'voluntary'
        when {{ is_among(code, zero_padded(involuntary), ignore_case=true) }} then 'involuntary'
        when {{ flag }} = 1 then 'voluntary'
        when {{ flag }} = 0 then 'involuntary'
        else 'unclassified'
    end
{%- endmacro %}

{# The codes, and each number among them with 0 to 19 leading zeros. #}
{% macro zero_padded(codes) %}
    {% set spellings = codes | list %}
    {% for code in codes if code.isdigit() %}
        {% set number = code.lstrip("0") or "0" %}
        {% for zeros in range(20) %}
            {% do spellings.append(number.zfill(number | length + zeros)) %}
        {% endfor %}
    {% endfor %}
    {{ return(spellings) }}
{% endmacro %}
