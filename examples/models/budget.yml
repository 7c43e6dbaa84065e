models:
  - name: headcount_against_budget
    description: One row for each month and department with a budget, beside its closing headcount.
    columns:
      - name: budget
        description: The headcount that the department may have at the month's end.
        data_tests: [not_null]
      - name: headcount
        description: Blank where no export has the department's code, which may be mistyped.
        data_tests:
          - not_null:
              name: every_budget_department_is_in_an_export
      - name: over_budget
        description: Headcount less budget.
