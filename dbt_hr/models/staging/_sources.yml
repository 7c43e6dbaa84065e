version: 2

sources:
  - name: star
    description: The star schema that the loader writes, or that the old script left.
    schema: "{{ env_var('HR_DBT_SOURCE_SCHEMA', 'hr') }}"
    tables:
      - name: FactEmployee
      - name: DimDate
      - name: DimDepartment
      - name: DimLocation
      - name: DimTerminationReason
      - name: LoadLog
      - name: PlatformDepartment
