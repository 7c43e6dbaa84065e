{# Reporting lines are followed by joins, in two models, because Fabric has no recursive queries. #}

{# How many managers one row of int_manager_chains holds. #}
{% macro chain_length() %}
    {{ return(8) }}
{% endmacro %}

{# How far int_reporting_lines follows a line. It is a multiple of chain_length. #}
{% macro furthest_level() %}
    {{ return(32) }}
{% endmacro %}
