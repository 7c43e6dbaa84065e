# Aggregates, with no IDs. docs/metrics.md defines the terms.
version: 2

models:
  - name: fct_workforce_month
    description: >
      One row for each month, with its headcount bridge, turnover and retention as now known.
      Every breakdown is tested against it.
    data_tests:
      - bridge_closes: {name: bridge_closes}
    columns:
      - &month_start
        name: month_start
        description: First day of the month.
      - &opening
        name: opening_headcount
        description: People employed when the month before ended.
      - &hires
        name: hires
        description: Employments that start in the month.
      - &rehires
        name: rehires
        description: Those hires that follow an earlier employment or start on a Rehire Date.
      - &appeared
        name: appeared
        description: People who entered the export without a hire that explains it.
      - &separations
        name: separations
        description: Employments that end in the month by a termination.
      - &vanished
        name: vanished
        description: People who left the export without a termination.
      - &closing
        name: closing_headcount
        description: People employed when the month ended, or at the newest snapshot.
      - &average
        name: average_headcount
        description: Mean of the daily headcounts over the days that count.
      - &turnover
        name: turnover_rate
        description: >
          (separations + vanished) / average_headcount, as a fraction; empty where the month's
          exits are not known.
      - name: retention_rate
        description: >
          Share of the opening headcount employed without a break past the month's end; empty
          where the month's exits are not known.
      - name: first_reported_headcount
        description: >
          Closing headcount by one snapshot alone: the latest from the month's last weekday to its
          last day, or else the first after it.
      - &is_complete
        name: is_complete
        description: The newest snapshot is on or after the month's last weekday.
      - name: is_reconstructed
        description: The month ended before the first snapshot.
      - name: exits_known
        description: >
          The exports can show who left on each of the month's days. It is false for the first
          month if the first snapshot lists no leavers, and the exits are then only those seen.
      - name: days_counted
        description: >
          The days behind average_headcount. They are fewer than the month's if it is unfinished,
          or begins before a first snapshot that lacks start dates.

  - name: fct_workforce_group_month
    description: >
      One row for each month and each department, location and payroll company that had people
      in it. A person counts once, in their main position, so the groups of one
      type add up to fct_workforce_month.
    data_tests:
      - bridge_closes:
          name: group_bridges_close
          arguments: {has_moves: true}
      - adds_up_to_month:
          name: groups_add_up
          arguments:
            times: 3
            totals:
              opening_headcount: opening_headcount
              hires: hires
              rehires: rehires
              appeared: appeared
              separations: separations
              vanished: vanished
              closing_headcount: closing_headcount
    columns:
      - *month_start
      - name: group_type
        description: department, location or payroll_company.
      - name: group_code
        description: >
          The group's code, or UNDF where it is blank or unknown. A department's is COMPANY/CODE
          where payroll companies use the code for different departments.
      - name: group_name
        description: The group's description, or else its code.
      - *opening
      - *hires
      - *rehires
      - *appeared
      - name: moves_in
        description: Moves into the group from another of its type.
      - name: moves_out
        description: Moves out of the group to another of its type.
      - *separations
      - *vanished
      - *closing
      - *average
      - *turnover
      - name: rolling_12_months_turnover_rate
        description: The group's rate over the period that fct_turnover calls rolling_12_months.
      - name: is_full_month
        description: The month is complete and its exits are known.
      - name: is_full_12_months
        description: The same is true of all twelve months of the rolling rate.

  - name: fct_turnover
    description: >
      One row for each month and each of four periods that end with it, with that period's
      turnover. Read longer periods here, because monthly rates do not add up.
    columns:
      - *month_start
      - name: period_type
        description: >
          month, quarter_to_date, year_to_date or rolling_12_months. Quarters and years are fiscal.
      - name: period_start
        description: >
          First day of the period, or of the first month with known exits if that is later.
      - name: months_covered
        description: Months from period_start to this one.
      - name: is_full_period
        description: Every month of the period has known exits, and the last one is complete.
      - name: exits
        description: Separations plus vanished.
      - name: voluntary_exits
        description: Separations whose reason is among voluntary_reasons, or else flagged as such.
      - name: involuntary_exits
        description: Separations whose reason is among involuntary_reasons, or else flagged so.
      - name: unclassified_exits
        description: All other exits, the vanished included.
      - name: average_headcount
        description: Mean of the daily headcounts across all the period's days.
      - name: turnover_rate
        description: >
          exits / average_headcount, as a fraction, not annualised. Every rate is empty where no
          month of the period has known exits.
      - name: voluntary_rate
        description: >
          voluntary_exits / average_headcount; empty where dim_month says that voluntary exits are
          not known.
      - name: involuntary_rate
        description: involuntary_exits / average_headcount; empty likewise.
      - name: unclassified_rate
        description: unclassified_exits / average_headcount.
      - name: days_counted
        description: The days behind average_headcount.

  - name: fct_exit_reason_month
    description: >
      One row for each month, kind of exit and reason that occurred. Small groups are shown as
      they are; the report merges them, so that a reason cannot be traced to a person.
    data_tests:
      - adds_up_to_month:
          name: reasons_add_up
          arguments:
            totals: {exits: separations + vanished}
    columns:
      - *month_start
      - name: exit_type
        description: separation or vanished.
      - name: reason_code
        description: Termination Reason Code, or UNDF where there is none.
      - name: reason_name
        description: The reason's description, or else its code.
      - name: reason_class
        description: voluntary, involuntary or unclassified.
      - name: exits
        description: Employments that ended for that reason.
      - name: leavers
        description: >
          The exits that were the person's first in a year. Summed over twelve months, it counts
          nobody twice.

  - name: fct_tenure_month
    description: One row for each month and each band of tenure that has people at its close.
    data_tests:
      - adds_up_to_month:
          name: tenure_bands_add_up
          arguments:
            totals: {headcount: closing_headcount}
    columns:
      - *month_start
      - name: band_order
        description: 1 for the shortest band, to 5.
      - name: tenure_band
        description: Under 1 year, 1 to 2 years, 3 to 4 years, 5 to 9 years, or 10 years or more.
      - name: headcount
        description: People in the band. The bands add up to the closing headcount.
      - name: average_tenure_years
        description: Mean length of their unbroken employment. Weight it by headcount to join bands.

  - name: fct_early_attrition_month
    description: One row for each month, with the share of its hires who left within 90 days.
    columns:
      - *month_start
      - *hires
      - name: hires_observed
        description: Those hired at least 90 days before the newest snapshot.
      - name: early_exits
        description: Those of the observed who left within 90 days of their start.
      - name: early_attrition_rate
        description: early_exits / hires_observed.

  - name: fct_span_of_control_month
    description: >
      One row for each month and number of direct reports that a manager has at its close.
    columns:
      - *month_start
      - name: direct_reports
        description: People whose main position reports to any position of the manager.
      - name: managers
        description: Employed people who have that many.

  - name: fct_restatement_month
    description: >
      One row for each month and cause in fct_restatement. A month's changes add up to its
      closing_headcount less its first_reported_headcount.
    data_tests:
      - adds_up_to_month:
          name: restatements_explain_the_difference
          arguments:
            totals: {headcount_change: closing_headcount - first_reported_headcount}
    columns:
      - *month_start
      - name: cause
        description: >
          late_hire, late_termination, rescinded_termination, start_corrected, no_show,
          gap_closed, missing_from_snapshot, appeared_later, undated_termination, no_start_date,
          start_moved, position_reused, category_changed or id_changed.
      - name: people
        description: People restated for that cause.
      - name: headcount_change
        description: Their net effect on the headcount.

  - name: fct_fix_count
    description: One row for each kind of problem on the fix list.
    columns:
      - name: problem
        description: >
          vanished, undated_termination, no_start_date, start_moved, unknown_status, manager_left,
          manager_missing, reports_to_self, reporting_loop or unusual_email_domain.
      - name: positions
        description: Positions that have it.

  - name: dim_snapshot
    description: One row for each date that has facts, with the file that they came from.
    columns:
      - name: snapshot_date
        description: The date of the export.
      - name: snapshot_number
        description: 1 for the oldest, counting up.
      - name: previous_snapshot_date
        description: The snapshot before; empty for the first.
      - name: next_snapshot_date
        description: The snapshot after; empty for the newest.
      - name: position_rows
        description: Positions in the snapshot, each counted once.
      - name: file_name
        description: From LoadLog; empty for a date that the old script loaded.
      - name: checksum
        description: The file's checksum; empty for a date that the old script loaded.
      - name: load_id
        description: The date's latest LoadLog entry; empty for a date that the old script loaded.

  - name: mart_refresh
    description: >
      One row while all marts come from one finished, tested build of the whole project, and
      none otherwise. It is the one record of whether the marts are fresh: every build empties
      it first, and only a full build fills it, last of all.
    columns:
      - name: newest_snapshot_date
        description: The date that the figures run to; empty for an empty warehouse.
      - name: snapshots
        description: Snapshots used.
      - name: last_load_id
        description: >
          LoadLog's highest LoadID when the build read it, or 0. A higher one means stale marts.
      - name: built_with
        description: >
          The digest that hr-platform passed in HR_DBT_BUILT_WITH, or "unknown" without one.
          A digest other than the current one means stale marts.
