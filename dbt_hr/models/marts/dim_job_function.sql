{{ select_codes("job_function") }}
