version: 2

models:
  - name: int_stated_spells
    description: >
      One row for each state of a position, with the spell that it states. spell_number goes up
      where the start moves to after an exit.
  - name: int_position_spells
    description: >
      One row for each spell in a position, as its newest row has it. Only those whose standing
      is "counts" are employment; the others explain restatements and feed the fix list.
  - name: int_months
    description: One row for each month that has figures, with its days and the snapshot that first reported it.
  - name: int_first_reported
    description: One row for each month and person whom its reporting snapshot, alone, shows as employed.
  - name: int_current_positions
    description: One row for each position that is live on the newest snapshot's date.
