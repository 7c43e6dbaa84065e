"""Each table, declared once. SQL, frame types and Dagster's metadata are derived from this."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict

from hr_platform.config import Config, Feed, Kind
from hr_platform.errors import UsageError
from hr_platform.schema.attributes import ATTRIBUTE_TABLE, Attribute, attributes_of

if TYPE_CHECKING:
    import polars as pl

TEXT_LENGTH = 255
DECIMAL_DIGITS, DECIMAL_SCALE = 24, 6
DECIMAL_TYPE = f"DECIMAL({DECIMAL_DIGITS},{DECIMAL_SCALE})"
LARGEST_DECIMAL: int = 10 ** (DECIMAL_DIGITS - DECIMAL_SCALE) - 1
UNDEFINED_KEY = 0
UNDEFINED_CODE = "UNDF"
_LONGEST_CHARACTER_BYTES = 4
_PUNCTUATION = re.compile(r"[\W_]+")


def header_key(header: str) -> str:
    """A header without case, spacing and punctuation, so that its spellings compare equal."""
    return _PUNCTUATION.sub("", header.casefold()) or header.strip()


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

    def names_of(self, kind: Kind) -> list[str]:
        return [column.name for column in self.columns if column.kind == kind]

    def select(self, names: Iterable[str]) -> list[Column]:
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in names]


@dataclass(frozen=True)
class Dimension:
    """A list of codes, such as departments, that FactEmployee refers to by key."""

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


DATE_KEY = Column("DateAutoID", "integer")
ATTRIBUTE_KEYS = (DATE_KEY, Column("PositionID"))
DIM_DATE = Table(
    "DimDate",
    "One row for each snapshot date. Keys are given in order of arrival, not of date.",
    (DATE_KEY, Column("TransactionDate", "date")),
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

LOAD_PARTS = Table(
    "LoadPart",
    "One row for each file of a load that was made of several.",
    (Column("LoadID", "integer"), Column("FileName"), Column("Checksum"), Column("ReceiptID")),
)

COMPANY_DEPARTMENTS = Table(
    "PlatformDepartment",
    "One row for how each payroll company describes each department on each loaded date.",
    (
        Column("DepartmentAutoID", "integer"),
        Column("SnapshotDate", "date"),
        Column("PayrollCompanyCode"),
        Column("DepartmentDescription"),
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


@dataclass(frozen=True)
class Schema:
    """The tables of one installation. Readers, the warehouse and the assets are all handed one."""

    dimensions: tuple[Dimension, ...]
    # What FactEmployee holds beside its keys.
    position_columns: tuple[Column, ...]
    # The feeds' tables. They declare no columns, since their files decide those.
    feeds: tuple[Table, ...] = ()
    # Those that are on. A snapshot's frame has a further column for each that its file had.
    attributes: tuple[Attribute, ...] = ()

    @cached_property
    def facts(self) -> Table:
        return Table(
            "FactEmployee",
            "One row for each position on each snapshot date. A person can hold several positions.",
            (DATE_KEY, *(each.key for each in self.dimensions), *self.position_columns),
        )

    @cached_property
    def snapshot(self) -> Table:
        return Table(
            "employee_snapshot",
            "One row for each position on one snapshot date, cleaned, as Parquet in the lake.",
            (
                *self.position_columns,
                *(column for each in self.dimensions for column in (each.code, each.description)),
                Column("WorkEmailUserName", personal=True),
                Column("WorkEmailDomain", personal=True),
            ),
        )

    @cached_property
    def headers(self) -> dict[str, str]:
        """ADP's header for each column of the snapshot that an export can fill."""
        return {each.name: each.header for each in self.snapshot.columns if each.header}

    @property
    def star(self) -> tuple[Table, ...]:
        return (DIM_DATE, *(each.table for each in self.dimensions), self.facts)

    @property
    def open_attributes(self) -> list[Attribute]:
        return [each for each in self.attributes if not each.restricted]

    def attribute_table(self, restricted: bool) -> Table:
        own = (Column(e.name, e.kind) for e in self.attributes if e.restricted == restricted)
        grain = "At most one row for each position on each snapshot date."
        return Table(ATTRIBUTE_TABLE, grain, (*ATTRIBUTE_KEYS, *own))

    def attributes_in(self, columns: Iterable[str]) -> list[str]:
        """Those of the columns of a snapshot's frame that are attributes."""
        own = {"SnapshotDate", *self.snapshot.column_names}
        return [name for name in columns if name not in own]

    def restricted_in(self, columns: Iterable[str]) -> list[str]:
        """Those that are not open attributes. One that is no longer listed counts as restricted."""
        open_names = {each.name for each in self.open_attributes}
        return [name for name in self.attributes_in(columns) if name not in open_names]


def build_schema(config: Config) -> Schema:
    """The schema that the settings call for. A new column or dimension is added here."""
    schema = Schema(
        dimensions=(
            Dimension("Department", "department", "Home Department"),
            Dimension("CostCenter", "cost centre", "Home Cost Number"),
            Dimension("JobFunction", "job function", "Job Function"),
            Dimension("Location", "location", "Location", has_name=True),
            Dimension("PayRate", "pay type", "Regular Pay Rate"),
            Dimension("TerminationReason", "termination reason", "Termination Reason"),
        ),
        position_columns=(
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
        ),
        feeds=tuple(_feed_table(name, feed) for name, feed in config.feeds.items()),
        attributes=attributes_of(config),
    )
    _check_feed_names(schema)
    return schema


def _feed_table(name: str, feed: Feed) -> Table:
    grain = " and ".join(feed.key) if feed.key and feed.mode != "append" else "row that was sent"
    return Table(
        name, f"One row for each {grain}, from the folder {feed.folder} ({feed.mode}).", ()
    )


def _check_feed_names(schema: Schema) -> None:
    """Refuse a feed that would write to one of our tables, or share a name with an asset."""
    taken = [
        table.name for table in (*schema.star, schema.snapshot, LOAD_LOG, LOAD_PARTS, FEED_LOG)
    ]
    taken += ["platform.*", "(stage|stg|int|fct|mart)_.*", "dim_snapshot", "dim_position_history"]
    taken += ["export_intake", "archived_exports", "workforce_report", "published_marts"]
    taken += ["dim_(month|department|location|payroll_company|cost_center|job_function)"]
    taken += [ATTRIBUTE_TABLE, "bridge_reporting_line", "restricted_.*"]
    for table in schema.feeds:
        if re.fullmatch("|".join(taken), table.name, re.IGNORECASE):
            raise UsageError(
                f"hr.toml, [feeds.{table.name}]: that name is the platform's own. Choose another."
            )


def dtype_of(kind: Kind) -> "pl.DataType":
    """The Polars type of a kind of column."""
    # Imported here, so that `status` starts without Polars.
    import polars as pl

    return {
        "text": pl.String(),
        "integer": pl.Int64(),
        "float": pl.Float64(),
        "decimal": pl.Decimal(DECIMAL_DIGITS, DECIMAL_SCALE),
        "date": pl.Date(),
        "timestamp": pl.Datetime("us"),
        "boolean": pl.Boolean(),
    }[kind]


def dtypes_of(columns: Iterable[Column]) -> "dict[str, pl.DataType]":
    return {column.name: dtype_of(column.kind) for column in columns}


class Width(BaseModel):
    """The longest text that a column holds."""

    model_config = ConfigDict(frozen=True)

    size: int = TEXT_LENGTH
    # Bytes are UTF-8 bytes, as Fabric counts them.
    unit: Literal["characters", "bytes"] = "characters"

    @property
    def is_narrow(self) -> bool:
        """Whether some text that our own columns hold would not fit."""
        return self.size < TEXT_LENGTH * (_LONGEST_CHARACTER_BYTES if self.unit == "bytes" else 1)


class Capacity(BaseModel):
    """Where a warehouse's tables are narrower than our own, by the snapshot's column names.

    Intake reads a file against this, so that a value which does not fit holds the file instead of
    failing a load.
    """

    model_config = ConfigDict(frozen=True)

    widths: dict[str, Width] = {}
    # Code columns that are stored as integers, each with the largest number that fits.
    integer_codes: dict[str, int] = {}
