# The steps from rows to employment. docs/metrics.md gives the rules.
version: 2

models:
  - name: int_snapshots
    description: >
      One row for each snapshot, with its change_date: the day on which those who vanish with it,
      or who appear in it without a start date, do so.
    data_tests:
      - unique_key:
          name: int_snapshots_key
          arguments: {key: [snapshot_date]}

  - name: int_stated_spells
    description: >
      One row for each state of a position, with the spell (a start and perhaps an end) that its
      dates state when it is read alone.
    data_tests:
      - unique_key:
          name: int_stated_spells_key
          arguments: {key: [position_id, first_seen]}

  - name: int_filled_states
    description: >
      One row for each state of a position, with its blank dates and Associate ID filled from the
      position's other states. holder_number goes up where the position passes to another person.
    data_tests:
      - unique_key:
          name: int_filled_states_key
          arguments: {key: [position_id, first_seen]}

  - name: int_spell_states
    description: >
      One row for each state of a position, with the spell that it belongs to. spell_number goes up
      with a new holder, and where the start moves to after an exit.
    data_tests:
      - unique_key:
          name: int_spell_states_key
          arguments: {key: [position_id, first_seen]}

  - name: int_spell_starts
    description: >
      One row for each spell that a snapshot showed, with the start that counts among those that
      its states give. It tells a renewal, which continues the spell, from a correction.
    data_tests:
      - unique_key:
          name: int_spell_starts_key
          arguments: {key: [position_id, spell_number]}

  - name: int_position_spells
    description: >
      One row for each spell in a position, with its start and its end. Only a spell whose
      spell_status is "valid" is employment. No-shows and superseded spells stay, because they
      explain restatements and feed the fix list.
    data_tests:
      - unique_key:
          name: int_position_spells_key
          arguments: {key: [position_id, spell_number]}

  - name: int_job_states
    description: >
      One row for each state of a position, with its spell, its worker category where that is blank,
      whether that category counts, and its manager as a person.
    data_tests:
      - unique_key:
          name: int_job_states_key
          arguments: {key: [position_id, first_seen]}

  - name: int_counted_spells
    description: >
      One row for each part of a valid spell that lies in the population. A part that begins with a
      change of category is a hire, and one that ends with one is a separation.
    data_tests:
      - unique_key:
          name: int_counted_spells_key
          arguments: {key: [position_id, spell_number, start_date]}

  - name: int_employments
    description: >
      One row for each employment: a person's counted spells, joined where they overlap or leave
      only a short gap. So a second position is no hire, and a transfer is no exit. fct_employment
      publishes it.
    data_tests:
      - unique_key:
          name: int_employments_key
          arguments: {key: [person_id, employment_number]}

  - name: int_position_versions
    description: >
      One row for each version of a position within a counted spell. A version begins when the job's
      attributes or status change, so that any day can be given its department and manager.
      dim_position_history publishes it.
    data_tests:
      - unique_key:
          name: int_position_versions_key
          arguments: {key: [position_id, spell_number, valid_from]}

  - name: int_live_positions
    description: >
      One row for each stretch of an employment and each position that is live in it. The main
      position has seniority 1, and is_summed marks those whose FTE and pay count.
    data_tests:
      - unique_key:
          name: int_live_positions_key
          arguments: {key: [person_id, valid_from, seniority]}

  - name: int_assignments
    description: >
      One row for each stretch of an employment, with the main position's attributes, the FTE of all
      positions, and the day of a promotion. fct_assignment publishes it.
    data_tests:
      - unique_key:
          name: int_assignments_key
          arguments: {key: [person_id, valid_from]}

  - name: int_codes
    description: >
      One row for each code that a counted position has had, with its name.
    data_tests:
      - unique_key:
          name: int_codes_key
          arguments: {key: [member_type, member_code]}

  - name: int_managers
    description: >
      One row for each person whom somebody reports to, and each span in which they have one manager
      themselves. The spans cover all time, so that a line can pass through someone who has left or
      is outside the population.
    data_tests:
      - unique_key:
          name: int_managers_key
          arguments: {key: [person_id, valid_from]}

  - name: int_leader_chains
    description: >
      One row for each manager, as leader_1, and each span in which the ten people above them stay
      the same. It is a table so that int_leaders needs only a few joins.
    data_tests:
      - unique_key:
          name: int_leader_chains_key
          arguments: {key: [leader_1, valid_from]}

  - name: int_leaders
    description: >
      One row for each manager, span and level up to 66, with the person who leads the manager's
      team there. The manager is at level 1. In a loop the same leader comes round again.
    data_tests:
      - unique_key:
          name: int_leaders_key
          arguments: {key: [manager_person_id, valid_from, levels_up]}

  - name: int_history_bounds
    description: >
      One row for each installation that has a snapshot, with how far back its exports can see.
      earliest_exit_date is empty if the first snapshot cannot show who left before it, and
      counted_since is its date if it cannot show who was there before it.
    data_tests:
      - unique_key:
          name: int_history_bounds_key
          arguments: {key: [first_snapshot_date]}

  - name: int_months
    description: >
      One row for each month that has figures, with the days that count, whether its exits are
      known, and the snapshot that first reported it. Every monthly mart joins to this, so that all
      cover the same days.
    data_tests:
      - unique_key:
          name: int_months_key
          arguments: {key: [month_start]}

  - name: int_first_reported
    description: >
      One row for each month and person whom its reporting snapshot, read alone, shows as employed
      at the month's end. Restatements are the difference between this and what is now known.
    data_tests:
      - unique_key:
          name: int_first_reported_key
          arguments: {key: [month_start, person_id]}

  - name: int_current_positions
    description: >
      One row for each position that is live on the newest snapshot's date, for the fix list to
      check. A position has a further row only where two of its spells are live and differ in
      holder, manager or status.
    data_tests:
      - unique_key:
          name: int_current_positions_key
          arguments: {key: [position_id, spell_number]}

  - name: int_manager_chains
    description: >
      One row for each live position that reports to another, with its nearest eight managers'
      positions. It is a table so that int_reporting_lines needs only a few joins.
    data_tests:
      - unique_key:
          name: int_manager_chains_key
          arguments: {key: [position_id]}

  - name: int_reporting_lines
    description: >
      One row for each live position and each level above it, up to 32, with the position that
      manages it there. A line ends at a manager who is not live. In a loop it goes round, so the
      same manager can appear at several levels.
    data_tests:
      - unique_key:
          name: int_reporting_lines_key
          arguments: {key: [position_id, levels_up]}
