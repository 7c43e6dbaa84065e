# Built only while a restricted attribute is listed, and only in the restricted schema. No model
# outside this folder reads one of these, except mart_refresh, which only waits for them.
version: 2

models:
  - name: restricted_changes
    description: >
      One row for each snapshot and position whose restricted attributes are new, changed or gone,
      kept from one build to the next as stg_position_changes is.

  - name: restricted_assignments
    description: >
      One row for each stretch of an employment in which the restricted attributes stay the same,
      and one more for each further currency that the person is paid in.

  - name: restricted_person_month
    description: >
      One row for each row of fct_person_month, or more where the restricted attributes split it.
      It adds closing_annual_pay (contractual base pay, to be summed within one currency only),
      currency, gender, ethnicity, age_band and the user's restricted attributes.
    data_tests:
      - adds_up_to_month:
          name: restricted_person_months_add_up
          arguments:
            totals:
              opening_headcount: opening_headcount
              hires: hires
              separations: separations
              closing_headcount: closing_headcount
              person_days: round(average_headcount * days_counted, 0)
    columns:
      - name: closing_annual_pay
        data_type: decimal
        description: On the closing row, the annual base pay in the row's currency.
      - name: closing_paid_fte
        data_type: decimal
        description: The FTE of the positions that have that pay; empty if one of them lacks it.
      - name: currency
        data_type: varchar
        description: The pay's currency; empty where the export gives none.
      - name: gender
        data_type: varchar
        description: As the export gives it; empty unless hr.toml lists gender.
      - name: ethnicity
        data_type: varchar
        description: As the export gives it; empty unless hr.toml lists ethnicity.
      - name: age_band
        data_type: varchar
        description: By the age reached in the calendar year; empty unless hr.toml lists birth_year.
