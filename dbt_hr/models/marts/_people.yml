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
        data_type: varchar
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
        data_type: varchar
        description: >
          Home Department Code, or UNDF. It is COMPANY/CODE where payroll companies use the code
          for different departments.
      - &location
        name: location_code
        data_type: varchar
        description: Location Code, or UNDF.
      - &company
        name: payroll_company_code
        data_type: varchar
        description: Payroll Company Code, or UNDF.
      - &title
        name: job_title
        data_type: varchar
        description: Job Title Description.
      - &manager
        name: manager_position_id
        description: Reports To Position ID.
      - &manager_person
        name: manager_person_id
        data_type: varchar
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
      - &cost_center_code
        name: cost_center_code
        data_type: varchar
        description: Home Cost Number Code, or UNDF.
      - &job_function_code
        name: job_function_code
        data_type: varchar
        description: Job Function Code, or UNDF.
      - &worker_category
        name: worker_category
        data_type: varchar
        description: Worker Category Code or, where that is blank, the one last known.
      - &business_unit
        name: business_unit
        data_type: varchar
        description: The business unit; empty where the export gives none.
      - name: fte
        description: The position's FTE; empty where the export gives none.
      - name: primary_position
        description: Whether ADP flags it as the person's primary position.

  - name: fct_assignment
    description: >
      One row for each stretch of an employment in one version of the person's main position,
      the primary or else the longest held. The rows cover the employment exactly once.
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
      - *cost_center_code
      - *job_function_code
      - *worker_category
      - *business_unit
      - name: fte
        description: The sum of the person's live positions' FTE; empty where none has one.

  - name: fct_person_month
    description: >
      One row for each person and month, and another for each change of their attributes within
      it. Its measures add up, so any filter or grouping gives exact figures. The user's own open
      attributes follow these columns.
    data_tests:
      - adds_up_to_month:
          name: person_months_add_up
          arguments:
            totals:
              opening_headcount: opening_headcount
              hires: hires
              rehires: rehires
              appeared: appeared
              separations: separations
              vanished: vanished
              closing_headcount: closing_headcount
              person_days: round(average_headcount * days_counted, 0)
    columns:
      - &month_start
        name: month_start
        data_type: date
        description: First day of the month.
      - *person
      - name: opening_headcount
        data_type: integer
        description: >
          1 on the row with the attributes that the person had when the month before ended.
      - name: hires
        data_type: integer
        description: Employments that start in the month.
      - name: rehires
        data_type: integer
        description: Those hires that follow an earlier employment or start on a Rehire Date.
      - name: appeared
        data_type: integer
        description: Entries into the export that no hire explains.
      - name: separations
        data_type: integer
        description: >
          Terminations, and changes to an excluded category, on the last employed day's row.
      - name: vanished
        data_type: integer
        description: Exits from the export without a termination.
      - name: closing_headcount
        data_type: integer
        description: 1 on the row with the attributes that the person has when the month closes.
      - name: voluntary_exits
        data_type: integer
        description: >
          Exits that a listed reason code, or else the voluntary flag, calls voluntary. dim_month
          says whether anything classifies exits.
      - name: promotions
        data_type: integer
        description: Changes of job title whose reason is a promotion, on the new job's row.
      - name: person_days
        data_type: integer
        description: >
          Days employed. Over a period's days_counted in dim_month, it is the average headcount.
      - name: closing_fte
        data_type: decimal
        description: >
          On the closing row, the sum of the person's live positions' FTE; empty where none has one,
          and on every other row.
      - *department
      - *location
      - *company
      - *cost_center_code
      - *job_function_code
      - *title
      - *worker_category
      - *business_unit
      - *manager_person
      - name: tenure_band
        data_type: varchar
        description: As in fct_tenure_month. It changes on the anniversary.

  - name: bridge_reporting_line
    description: >
      One row for each month, person in fct_person_month and leader above them, on their last
      employed day up to the month's end. Filter it to one leader before joining.
    data_tests:
      - has_everyone: {name: reporting_lines_lose_nobody}
    columns:
      - *month_start
      - *person
      - name: leader_person_id
        data_type: varchar
        description: >
          The person themselves, or someone above them, who may have left or be outside the
          population.
      - name: depth
        data_type: integer
        description: 0 for the person, 1 for their manager, and so on.

  - name: fct_workforce_event
    description: One row for each change to a person in a month that has figures.
    columns:
      - name: month_start
        description: The month that counts it.
      - name: event_date
        description: The day of the change.
      - name: event_type
        description: >
          hire, rehire, appeared, separation, vanished, move, new_manager, new_title or promotion.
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
