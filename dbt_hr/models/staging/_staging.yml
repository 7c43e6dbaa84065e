version: 2

models:
  - name: stg_loads
    description: One row for each date in LoadLog, the one in force.
  - name: stg_date_keys
    description: >
      One row for each date key that is read. A key that the old script gave to several dates
      counts as the latest of them, and only while that date has no key of its own.
  - name: stg_members
    description: >
      One row for each key of a department, location or termination reason. UNDF is left out,
      so blank codes and orphan keys end up alike.
  - name: stg_position_states
    description: >
      One row for each run of snapshots that say the same of a position. Later models read this
      in place of the facts, so their work follows the number of changes, not of snapshots.
