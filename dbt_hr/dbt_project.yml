name: dbt_hr
version: "1.0.0"
profile: dbt_hr

flags:
  send_anonymous_usage_stats: false

on-run-start: "{{ begin_refresh() }}"

models:
  dbt_hr:
    # History is always built afresh, because ADP records are back-dated and future-dated.
    +materialized: table
