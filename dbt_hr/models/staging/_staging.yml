# The star schema, cleaned and with the old script's damage resolved. Only this layer and the
# restricted one read sources.
version: 2

models:
  - name: stg_loads
    description: >
      One row for each date in LoadLog, with its latest entry. An entry without a checksum took
      the date out. Every other model comes after this one, so that a load during the build leaves
      the marts stale.
    data_tests:
      - unique_key:
          name: stg_loads_key
          arguments: {key: [snapshot_date]}

  - name: stg_date_keys
    description: >
      One row for each DimDate key whose facts are read, with the date that they belong to. The
      old script gave some keys to several dates. Such a key counts as the latest of them, until
      that date has an entry in LoadLog or facts under a key of its own.
    data_tests:
      - unique_key:
          name: stg_date_keys_key
          arguments: {key: [date_key]}

  - name: stg_snapshots
    description: >
      One row for each snapshot: a date that has facts with a Position ID. Snapshots are numbered
      in order, so that later models can tell when one lacks a position. The stamp changes whenever
      the snapshot's facts, or those of the one before it, do.
    data_tests:
      - unique_key:
          name: stg_snapshots_key
          arguments: {key: [snapshot_date]}

  - name: stg_members
    description: >
      One row for each key of a dimension that the marts use, with its code and name. UNDF is left
      out, so that a blank code and a key that its dimension lacks are treated alike.
    data_tests:
      - unique_key:
          name: stg_members_key
          arguments: {key: [member_type, member_key]}

  - name: stg_company_departments
    description: >
      One row for each payroll company that describes a split department code, with its newest
      description. A code is split if one file describes it differently in different companies,
      by more than case and spacing.
    data_tests:
      - unique_key:
          name: stg_company_departments_key
          arguments: {key: [member_code, payroll_company_code]}

  - name: stg_position_changes
    description: >
      One row for each snapshot and position that is new, changed or gone since the snapshot
      before, and one without a position for a snapshot that changes nothing. It is kept from one
      build to the next, so that a build reads only the facts of the dates that have changed.
      stg_position_states tests its key.

  - name: stg_position_states
    description: >
      One row for each state of a position: a run of consecutive snapshots in which its row is
      unchanged. Later models read this in place of the facts, so their work grows with the number
      of changes, not of snapshots.
    data_tests:
      - unique_key:
          name: stg_position_states_key
          arguments: {key: [position_id, first_seen]}

  - name: stg_email_domains
    description: >
      One row for each position that has a work e-mail address in the newest snapshot. A number
      stands for the domain, so that the fix list can find unusual ones although no part of an
      address is stored.
    data_tests:
      - unique_key:
          name: stg_email_domains_key
          arguments: {key: [position_id]}
