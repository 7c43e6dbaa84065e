load_from:
  - python_module:
      module_name: hr_platform.definitions
      attribute: defs
