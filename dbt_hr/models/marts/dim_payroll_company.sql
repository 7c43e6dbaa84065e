{{ select_codes("payroll_company") }}
