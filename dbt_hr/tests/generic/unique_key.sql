{#
    The columns of `key` are together unique, and none is null. It is one test in place of dbt's
    `unique` and `not_null`, because every test adds time to every refresh. It selects no IDs.
#}
{% test unique_key(model, key) %}
select count(*) as row_count
from {{ model }}
group by {{ key | join(", ") }}
having count(*) > 1
    {%- for column in key %}
    or {{ column }} is null
    {%- endfor %}
{% endtest %}
