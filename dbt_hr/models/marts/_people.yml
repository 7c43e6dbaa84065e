# The people behind the figures: IDs, dates and codes, and no names or contact details.
version: 2

models:
  - name: fct_employment
    description: One row for each unbroken employment of a person, future ones included.
    data_tests:
      - never_overlap:
          name: employments_never_overlap
          arguments: {start_date: start_date, end_date: end_date}
    columns:
      - &person
        name: person_id
        description: The Associate ID or, where that is blank, "position:" and the Position ID.
      - &employment
        name: employment_number
        description: 1 for the person's first employment, counting up.
      - name: start_date
        description: >
          The first day that the person counts in the headcount, which is taken as a day ends.
      - name: start_type
        description: hire, rehire or appeared.
      - name: start_snapshot_date
        description: The snapshot that first showed this start.
      - name: service_start_date
        description: >
          Where tenure runs from. It precedes start_date for someone who appeared with past
          service.
      - name: end_date
        description: >
          The first day that the person no longer counts, such as the Termination Date; empty
          while open.
      - name: end_type
        description: separation or vanished.
      - name: end_snapshot_date
        description: The snapshot that first showed this end.
      - name: reason_code
        description: Termination Reason Code, or UNDF for an exit without one.
      - name: reason_class
        description: voluntary, involuntary or unclassified.

  - name: dim_position_history
    description: >
      One row for each version of a position while it was held (type 2). The roster on day d is
      the rows with valid_from <= d and d < valid_to.
    columns:
      - &position
        name: position_id
        description: The Position ID.
      - name: spell_number
        description: Orders the position's spells. 0 is one known only from a kept Termination Date.
      - *person
      - *employment
      - &valid_from
        name: valid_from
        description: The first day of this version.
      - &valid_to
        name: valid_to
        description: The day after its last, or 9999-12-31.
      - &department
        name: department_code
        description: >
          Home Department Code, or UNDF. It is COMPANY/CODE where payroll companies use the code
          for different departments.
      - &location
        name: location_code
        description: Location Code, or UNDF.
      - &company
        name: payroll_company_code
        description: Payroll Company Code, or UNDF.
      - &title
        name: job_title
        description: Job Title Description.
      - &manager
        name: manager_position_id
        description: Reports To Position ID.
      - &manager_person
        name: manager_person_id
        description: >
          The person who holds that position, or last held it. For a position that no snapshot
          has, "position:" and its ID.
      - name: position_status
        description: >
          active, leave, terminated, retired, deceased, blank or unknown, as the snapshot had it.
      - name: held_since
        description: The start of the spell.
      - name: first_snapshot_date
        description: The snapshot that first showed the spell.
      - &snapshot
        name: snapshot_date
        description: The snapshot that first showed this. dim_snapshot has its file and checksum.

  - name: fct_assignment
    description: >
      One row for each stretch of an employment in one version of the person's main position,
      the longest held of those that are live. The rows cover the employment exactly once.
    data_tests:
      - never_overlap:
          name: people_count_once
          arguments: {start_date: valid_from, end_date: valid_to}
    columns:
      - *person
      - *employment
      - *valid_from
      - *valid_to
      - *position
      - *department
      - *location
      - *company
      - *title
      - *manager
      - *manager_person
      - *snapshot

  - name: fct_workforce_event
    description: One row for each change to a person in a month that has figures.
    columns:
      - name: month_start
        description: The month that counts it.
      - name: event_date
        description: The day of the change.
      - name: event_type
        description: hire, rehire, appeared, separation, vanished, move, new_manager or new_title.
      - *person
      - *employment
      - *position
      - *department
      - name: previous_department_code
        description: &previous The value before the change; empty for a start or an exit.
      - *location
      - name: previous_location_code
        description: *previous
      - *company
      - name: previous_payroll_company_code
        description: *previous
      - *title
      - name: previous_job_title
        description: *previous
      - *manager
      - name: previous_manager_position_id
        description: *previous
      - *manager_person
      - name: previous_manager_person_id
        description: *previous
      - *snapshot

  - name: fct_restatement
    description: >
      One row for each month and person who is in only one of its first reported and its closing
      headcount.
    columns:
      - name: month_start
        description: The month that is restated.
      - *person
      - *position
      - name: headcount_change
        description: 1 for a person who counts only now, -1 for one who counted only then.
      - name: cause
        description: As in fct_restatement_month.
      - name: reporting_snapshot_date
        description: The snapshot that first reported the month.

  - name: fct_fix_list
    description: One row for each thing to correct in ADP.
    columns:
      - name: problem
        description: As in fct_fix_count.
      - *position
      - *person
      - name: snapshot_date
        description: A snapshot that shows the problem.
