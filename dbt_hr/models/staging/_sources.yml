version: 2

sources:
  - name: star
    description: The star schema that the loader writes, or that the old script left.
    schema: "{{ env_var('HR_DBT_SOURCE_SCHEMA', 'hr') }}"
    # Models read these through the macro star_table, which offers only the columns listed here.
    # The dimensions have none listed, because theirs are found by position.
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
          - name: TerminationReasonAutoID
          - name: PayrollCompanyCode
          - name: JobTitleDescription
          - name: ManagerPositionID
          - name: WorkEmail
      - name: DimDate
        columns:
          - name: DateAutoID
          - name: TransactionDate
      - name: DimDepartment
      - name: DimLocation
      - name: DimTerminationReason
      - name: LoadLog
        columns:
          - name: LoadID
          - name: SnapshotDate
          - name: FileName
          - name: Checksum
      - name: PlatformDepartment
        columns:
          - name: DepartmentAutoID
          - name: SnapshotDate
          - name: PayrollCompanyCode
          - name: DepartmentDescription
