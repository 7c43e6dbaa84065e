{{ select_codes("location") }}
