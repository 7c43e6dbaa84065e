"""The user's own dbt models: their files, the project made of them, and its build."""
