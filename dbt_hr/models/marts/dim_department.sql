{{ select_codes("department") }}
