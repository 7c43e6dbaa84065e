{#
    The incremental part of the project. A snapshot's changes depend on its own facts and on those
    of the snapshot before it, and on nothing else. Its stamp, in stg_snapshots, changes when either
    does. So a late, corrected or withdrawn date outdates at most two snapshots' changes, and only
    those are worked out again.
#}

{# The rest of a model whose CTE `positions` has one row for each position and snapshot_date. #}
{% macro select_changes(columns) -%}
{%- set columns = columns | join(", ") -%}
batch as (
    select snapshot_date, previous_snapshot_date, stamp
    from {{ ref("stg_snapshots") }}
    where {{ in_batch("snapshot_number", "numbers") }}
),

-- Each snapshot is compared with the one before it, whose rows have is_gone = 1.
sides as (
    select snapshot_date as change_date, snapshot_date, 0 as is_gone from batch
    union all
    select snapshot_date, previous_snapshot_date, 1 from batch
),

-- A row that is the same on both sides is no change.
differences as (
    select s.change_date, position_id, {{ columns }}, max(s.is_gone) as is_gone
    from sides as s
    inner join positions as p on p.snapshot_date = s.snapshot_date
    group by s.change_date, position_id, {{ columns }}
    having count(*) = 1
),

-- An earlier row stays only where no new one replaces it, to say that the position is gone.
changes as (
    select
        change_date,
        position_id,
        {{ columns }},
        is_gone,
        row_number() over (partition by change_date, position_id order by is_gone) as side_rank
    from differences
)

select b.snapshot_date, b.stamp, c.position_id, c.is_gone, {{ columns }}
from batch as b
left join changes as c on c.change_date = b.snapshot_date and c.side_rank = 1
{%- endmacro %}

{# A condition that is always true, until the materialization fills in a batch's numbers or keys. #}
{% macro in_batch(column, list_name) -%}
    1 = 1 /* {{ column }} in batch {{ list_name }} */
{%- endmacro %}

{#
    The SQL with each in_batch filled in. The keys are written out, so that every warehouse skips
    the other dates' facts unread.
#}
{% macro limited_to(sql, batch) %}
    {% set query = namespace(text=sql) %}
    {% for list_name, values in batch.items() %}
        {% set condition = "\\1 in ({})".format(values | join(", ")) if values else "1 = 0" %}
        {% set placeholder = "1 = 1 /\\* (\\S+) in batch " ~ list_name ~ " \\*/" %}
        {% set query.text = modules.re.sub(placeholder, condition, query.text) %}
    {% endfor %}
    {{ return(query.text) }}
{% endmacro %}

{#
    Keeps the rows whose stamp is current, and adds those of the other snapshots. Each step is one
    statement, so a build that is killed leaves whole snapshots, and the next goes on from there.
    A snapshot that two overlapping builds both added has each position twice, and is made again.
    The query goes through a view, because T-SQL allows no WITH inside another statement.
#}
{% materialization by_snapshot, default %}
    {% set table = this.incorporate(type="table") %}
    {% set view = make_intermediate_relation(table).incorporate(type="view") %}
    {% set digest = "cast('{}' as varchar(32))".format(local_md5(sql)) %}
    {% set existing = load_cached_relation(table) %}
    {% set current_dates %}
        select c.snapshot_date
        from {{ table }} as c
        inner join {{ ref("stg_snapshots") }} as s
            on s.snapshot_date = c.snapshot_date and s.stamp = c.stamp
        where c.query_digest = {{ digest }}
        group by c.snapshot_date
        having count(*) = count(distinct coalesce(c.position_id, '-'))
    {% endset %}

    {% do drop_relation_if_exists(load_cached_relation(view)) %}
    {% if existing and not should_full_refresh() and run_query(current_dates).rows %}
        {% call statement("main") %}
            delete from {{ table }} where snapshot_date not in ({{ current_dates }})
        {% endcall %}
    {% else %}
        {% do drop_relation_if_exists(existing) %}
        {% call statement("define") %}
            {{ get_create_view_as_sql(view, limited_to(sql, {"numbers": [], "keys": []})) }}
        {% endcall %}
        {% call statement("main") %}
            {{ get_create_table_as_sql(
                false, table, "select v.*, {} as query_digest from {} as v".format(digest, view)
            ) }}
        {% endcall %}
        {% do adapter.drop_relation(view) %}
    {% endif %}

    {% for batch in missing_batches(table) %}
        {% call statement("define") %}
            {{ get_create_view_as_sql(view, limited_to(sql, batch)) }}
        {% endcall %}
        {% call statement("add") %}
            insert into {{ table }} select v.*, {{ digest }} from {{ view }} as v
        {% endcall %}
        {% do adapter.drop_relation(view) %}
    {% endfor %}
    {% do adapter.commit() %}
    {{ return({"relations": [table]}) }}
{% endmaterialization %}

{# The snapshots that a table lacks, in batches of about half a million facts, to bound memory. #}
{% macro missing_batches(table) %}
    {% set missing %}
        select s.snapshot_number, s.fact_rows, k.date_key
        from {{ ref("stg_snapshots") }} as s
        inner join {{ ref("stg_date_keys") }} as k
            on k.snapshot_date in (s.snapshot_date, s.previous_snapshot_date)
        where s.snapshot_date not in (select snapshot_date from {{ table }})
    {% endset %}
    {% set batches, read = [], namespace(rows=0) %}
    {% for number, keys in run_query(missing).rows | map("list") | groupby(0) %}
        {% if not batches or read.rows >= 500000 %}
            {% do batches.append({"numbers": [], "keys": []}) %}
            {% set read.rows = 0 %}
        {% endif %}
        {% set read.rows = read.rows + keys[0][1] | int %}
        {% do batches[-1]["numbers"].append(number | int) %}
        {% do batches[-1]["keys"].extend(keys | map("last") | map("int")) %}
    {% endfor %}
    {{ return(batches) }}
{% endmacro %}
