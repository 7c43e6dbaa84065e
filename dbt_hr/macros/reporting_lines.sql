{#
    Reporting lines are followed by joins, because Fabric has no recursive queries. One model makes
    chains of a few managers, and the next joins those chains end to end.
#}

{# How many managers one row of int_manager_chains holds. #}
{% macro chain_length() %}
    {{ return(8) }}
{% endmacro %}

{# How far int_reporting_lines follows a line. It is a multiple of chain_length. #}
{% macro furthest_level() %}
    {{ return(32) }}
{% endmacro %}

{# How many leaders one row of int_leader_chains holds. int_leaders joins up to six chains. #}
{% macro leaders_in_chain() %}
    {{ return(11) }}
{% endmacro %}

{# Whether two spans, each with valid_from and valid_to, share a day. #}
{% macro spans_meet(one, other) -%}
    {{ one }}.valid_from < {{ other }}.valid_to and {{ other }}.valid_from < {{ one }}.valid_to
{%- endmacro %}

{# The days that they share or, where the outer join found no `other`, those of `one`. #}
{% macro select_shared_days(one, other) -%}
    {{ later(other ~ ".valid_from", one ~ ".valid_from") }} as valid_from,
    {{ earlier(other ~ ".valid_to", one ~ ".valid_to") }} as valid_to
{%- endmacro %}
