"""The star schema. SQL, frame schemas and Dagster's metadata are all derived from this."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "integer", "float", "date", "timestamp", "boolean"]

TEXT_LENGTH = 255
UNDEFINED_KEY = 0
UNDEFINED_CODE = "UNDF"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "text"
    # The ADP header that fills it, where one does.
    header: str | None = None
    personal: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    grain: str
    columns: tuple[Column, ...]

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]


@dataclass(frozen=True)
class Dimension:
    subject: str
    label: str
    header_stem: str
    has_name: bool = False

    @property
    def key(self) -> Column:
        return Column(f"{self.subject}AutoID", "integer")

    @property
    def code(self) -> Column:
        return Column(f"{self.subject}Code", header=f"{self.header_stem} Code")

    @property
    def description(self) -> Column:
        return Column(f"{self.subject}Description", header=f"{self.header_stem} Description")

    @property
    def table(self) -> Table:
        name = (Column(f"{self.subject}Name"),) if self.has_name else ()
        return Table(
            f"Dim{self.subject}",
            f"One row for each {self.label} code. Key 0 is {UNDEFINED_CODE}, for blank codes.",
            (self.key, self.code, *name, self.description),
        )


DIMENSIONS = (
    Dimension("Department", "department", "Home Department"),
    Dimension("CostCenter", "cost centre", "Home Cost Number"),
    Dimension("JobFunction", "job function", "Job Function"),
    Dimension("Location", "location", "Location", has_name=True),
    Dimension("PayRate", "pay type", "Regular Pay Rate"),
    Dimension("TerminationReason", "termination reason", "Termination Reason"),
)

DATE_KEY = Column("DateAutoID", "integer")
DIM_DATE = Table(
    "DimDate",
    "One row for each snapshot date. Keys are given in order of arrival, not of date.",
    (DATE_KEY, Column("TransactionDate", "date")),
)

POSITION_COLUMNS = (
    Column("FileNumber", header="File Number"),
    Column("PositionID", header="Position ID"),
    Column("FirstName", header="Legal First Name", personal=True),
    Column("PreferredFirstName", header="Preferred First Name", personal=True),
    Column("MiddleInitial", personal=True),
    Column("LastName", header="Last Name", personal=True),
    Column("HireDate", "date", "Hire Date"),
    Column("RehireDate", "date", "Rehire Date"),
    Column("JobTitleDescription", header="Job Title Description"),
    Column("IsManagementPosition", "boolean", "This is a Management position"),
    Column("WorkEmail", header="Work Contact: Work Email", personal=True),
    Column("PersonalEmail", header="Personal Contact: Personal Email", personal=True),
    Column("ManagerName", header="Reports To Name", personal=True),
    Column("ManagerPositionID", header="Reports To Position ID"),
    Column("PayrollCompanyCode", header="Payroll Company Code"),
    Column("JobClassDescription", header="Job Class Description"),
    Column("PositionStatus", header="Position Status"),
    Column("PersonalMobile", header="Personal Contact: Personal Mobile", personal=True),
    Column("WorkMobile", header="Work Contact: Work Phone", personal=True),
    Column("TerminationDate", "date", "Termination Date"),
    Column("WorkerCategoryCode", header="Worker Category Code"),
    Column("AssociateID", header="Associate ID"),
    Column("AssignedShiftDescription", header="Assigned Shift Description"),
    Column("FLSADescription", header="FLSA Description"),
)

FACT_EMPLOYEE = Table(
    "FactEmployee",
    "One row for each position on each snapshot date. A person can hold several positions.",
    (DATE_KEY, *(dimension.key for dimension in DIMENSIONS), *POSITION_COLUMNS),
)

EMPLOYEE_SNAPSHOT = Table(
    "employee_snapshot",
    "One row for each position on one snapshot date, cleaned, as Parquet in the lake.",
    (
        *POSITION_COLUMNS,
        *(column for each in DIMENSIONS for column in (each.code, each.description)),
        Column("WorkEmailUserName", personal=True),
        Column("WorkEmailDomain"),
    ),
)

LOAD_LOG = Table(
    "LoadLog",
    "One row for each change to a date's facts. The date's highest LoadID is the one in force; "
    "a row without a checksum took the date out.",
    (
        Column("LoadID", "integer"),
        Column("SnapshotDate", "date"),
        Column("FileName"),
        Column("Checksum"),
        Column("RowsLoaded", "integer"),
        Column("LoadedAt", "timestamp"),
        Column("RunID"),
        Column("ReceiptID"),
    ),
)

FEED_LOG = Table(
    "FeedLog",
    "One row for each file that a feed has committed, written in the same transaction.",
    (
        Column("RowsRead", "integer"),
        Column("FeedName"),
        Column("FileName"),
        Column("Checksum"),
        Column("LoadedAt", "timestamp"),
        Column("RunID"),
        Column("ReceiptID"),
    ),
)

STAR = (
    EMPLOYEE_SNAPSHOT,
    DIM_DATE,
    *(dimension.table for dimension in DIMENSIONS),
    FACT_EMPLOYEE,
    LOAD_LOG,
    FEED_LOG,
)
