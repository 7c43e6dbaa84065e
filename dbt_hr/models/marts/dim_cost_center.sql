{{ select_codes("cost_center") }}
