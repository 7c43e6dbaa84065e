# What fct_person_month is cut by.
version: 2

models:
  - name: dim_month
    description: One row for each month that has figures.
    columns:
      - name: month_start
        data_type: date
        description: First day of the month.
      - name: month_end
        data_type: date
        description: Its last day.
      - name: closing_day
        data_type: date
        description: The day that its figures run to, which is month_end once it is complete.
      - name: fiscal_year
        data_type: integer
        description: The calendar year in which its fiscal year ends.
      - name: fiscal_quarter
        data_type: integer
        description: 1 to 4.
      - name: fiscal_month
        data_type: integer
        description: 1 to 12.
      - name: fiscal_year_start
        data_type: date
        description: First day of the fiscal year.
      - name: fiscal_quarter_start
        data_type: date
        description: First day of the fiscal quarter.
      - name: days_counted
        data_type: integer
        description: The days behind person_days; fewer in an unfinished or partly unknown month.
      - name: is_complete
        data_type: boolean
        description: The newest snapshot is on or after the month's last weekday.
      - name: exits_known
        data_type: boolean
        description: The exports can show who left on each of the month's days.
      - name: voluntary_exits_known
        data_type: boolean
        description: >
          The exits are known, and voluntary_reasons or the voluntary flag classifies some, if there
          are any. Where it is false, a voluntary rate is empty, not 0.
      - name: involuntary_exits_known
        data_type: boolean
        description: The same for involuntary exits.

  - name: dim_department
    description: One row for each department_code in fct_person_month and dim_position_history.
    columns:
      - name: department_code
        data_type: varchar
        description: The code, or UNDF.
      - name: department_name
        data_type: varchar
        description: Its newest description, or else the code, or "Not given".

  - name: dim_location
    description: One row for each location_code in fct_person_month and dim_position_history.
    columns:
      - name: location_code
        data_type: varchar
        description: The code, or UNDF.
      - name: location_name
        data_type: varchar
        description: Its newest description, or else the code, or "Not given".

  - name: dim_payroll_company
    description: One row for each payroll_company_code in fct_person_month and dim_position_history.
    columns:
      - name: payroll_company_code
        data_type: varchar
        description: The code, or UNDF.
      - name: payroll_company_name
        data_type: varchar
        description: Its newest description, or else the code, or "Not given".

  - name: dim_cost_center
    description: One row for each cost_center_code in fct_person_month and dim_position_history.
    columns:
      - name: cost_center_code
        data_type: varchar
        description: The code, or UNDF.
      - name: cost_center_name
        data_type: varchar
        description: Its newest description, or else the code, or "Not given".

  - name: dim_job_function
    description: One row for each job_function_code in fct_person_month and dim_position_history.
    columns:
      - name: job_function_code
        data_type: varchar
        description: The code, or UNDF.
      - name: job_function_name
        data_type: varchar
        description: Its newest description, or else the code, or "Not given".
