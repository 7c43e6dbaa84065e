name: dbt_hr
version: "1.0.0"
profile: dbt_hr

flags:
  send_anonymous_usage_stats: false

on-run-start: "{{ begin_refresh() }}"

models:
  dbt_hr:
    # Only the changes between snapshots are kept from one build to the next. All else is built
    # afresh from them, because ADP records are back-dated and future-dated.
    +materialized: "{{ 'replaced_table' if target.type == 'duckdb' else 'table' }}"
    restricted:
      +enabled: "{{ env_var('HR_DBT_HAS_RESTRICTED', '0') == '1' }}"
      +schema: "{{ env_var('HR_DBT_SOURCE_SCHEMA', 'hr') }}_restricted"
