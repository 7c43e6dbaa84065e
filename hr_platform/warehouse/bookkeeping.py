"""The small tables that the platform keeps for itself, beside the star."""

from hr_platform.star.tables import Column, Table

FORMAT_VERSION = 1

WRITE_LOCK = Table(
    "PlatformLock",
    "One row, which every writing transaction updates first.",
    (Column("LockID", "integer"), Column("FormatVersion", "integer"), Column("Writes", "integer")),
)

CREATED_TABLES = Table(
    "PlatformTable",
    "One row for each table that the platform created. Any other is someone else's.",
    (Column("TableName"),),
)

MEMBER_HISTORY = Table(
    "PlatformMember",
    "One row for what each loaded date says about each member of the platform's own dimensions.",
    (
        Column("MemberKey", "integer"),
        Column("Dimension"),
        Column("SnapshotDate", "date"),
        Column("Code"),
        Column("Description"),
    ),
)
