version: 2

sources:
  - name: star
    description: The star schema that the loader writes, or that the old script left.
    schema: "{{ env_var('HR_DBT_SOURCE_SCHEMA', 'hr') }}"
    # Models read these through the macro star_table, which offers only the columns listed here.
    # The dimensions' are found by position, and PositionAttribute's come from the settings.
    tables:
      - name: FactEmployee
        columns:
          - name: DateAutoID
          - name: PositionID
          - name: AssociateID
          - name: HireDate
          - name: RehireDate
          - name: TerminationDate
          - name: PositionStatus
          - name: DepartmentAutoID
          - name: LocationAutoID
          - name: CostCenterAutoID
          - name: JobFunctionAutoID
          - name: TerminationReasonAutoID
          - name: PayrollCompanyCode
          - name: JobTitleDescription
          - name: ManagerPositionID
          - name: WorkerCategoryCode
          - name: WorkEmail
      - name: PositionAttribute
      - name: DimDate
        columns:
          - name: DateAutoID
          - name: TransactionDate
      - name: DimDepartment
      - name: DimLocation
      - name: DimCostCenter
      - name: DimJobFunction
      - name: DimTerminationReason
      - name: LoadLog
        columns:
          - name: LoadID
          - name: SnapshotDate
          - name: FileName
          - name: Checksum
          - name: RunID
      - name: PlatformDepartment
        columns:
          - name: DepartmentAutoID
          - name: SnapshotDate
          - name: PayrollCompanyCode
          - name: DepartmentDescription

  - name: restricted
    description: The restricted attributes. Only the models in the folder `restricted` read them.
    schema: "{{ env_var('HR_DBT_SOURCE_SCHEMA', 'hr') }}_restricted"
    tables:
      - name: PositionAttribute
