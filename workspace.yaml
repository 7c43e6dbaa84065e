load_from:
  - python_module: hr_platform.definitions
