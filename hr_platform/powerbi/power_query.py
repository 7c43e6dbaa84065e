"""Where the model imports from, in Power Query's language M. It names places, and no credential."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from hr_platform.errors import PlatformError, UsageError
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Lake
from hr_platform.marts.manifest import RESTRICTED_MART
from hr_platform.powerbi.semantic_model import PERSON_MONTHS, Table
from hr_platform.warehouse.dialect import Dialect

_TYPES = {
    "varchar": "type text",
    "integer": "Int64.Type",
    "decimal": "type number",
    "date": "type date",
    "boolean": "type logical",
}
_FROM_GOLD = """
    (mart as text) as record =>
    let
        Gold = {list_files}(GoldFolder),
        Current = Json.Document(Binary.Buffer(Gold{{[Name = "current.json"]}}[Content])),
        File = Record.Field(Current[marts], mart),
        Files = {files},
        Content = Binary.Buffer(Files{{[Name = File[name]]}}[Content])
    in
        [Rows = Parquet.Document(Content), Refresh = Current[id]]"""
# mart_refresh is empty from the start of a build until all of it has passed its tests.
_FROM_WAREHOUSE = """
    (mart as text) as record =>
    let
        Source = {source},
        Read = (schema as text, name as text) as table =>
            Table.TransformColumnNames({table}, Text.Lower),
        Built = Table.First(Read(MartsSchema, "mart_refresh"))
    in
        if Built = null then
            error "The marts are not whole. Refresh after hr-platform load has finished."
        else
            [
                Rows = {rows},
                Refresh = Text.From(Built[last_load_id]) & " " & Built[built_with]
            ]"""
_BY_KIND = (
    'Source{[Name = schema, Kind = "Schema"]}[Data]'
    '{[Name = Text.Upper(name), Kind = "Table"]}[Data]'
)


@dataclass(frozen=True)
class Connector:
    """Power Query's way to one kind of warehouse."""

    parameters: Mapping[str, str]
    source: str
    # The table `name` of `schema`, in `Source`.
    table: str


@dataclass(frozen=True)
class Source:
    """Where the marts are, as expressions in M."""

    parameters: Mapping[str, str]
    # The function from a mart's name to its rows and the refresh that they are from.
    read_mart: str


def source_of(installation: Installation, *, restricted: bool) -> Source:
    """The warehouse or, if Power BI has no connector for it, gold."""
    dialect = installation.warehouse.dialect
    output, _ = dialect.dbt_output()
    if connector := _connector(output):
        parameters, read = _from_warehouse(connector, dialect, restricted)
    else:
        parameters, read = _from_gold(installation.lake, restricted)
    meta = 'meta [IsParameterQuery = true, Type = "Text", IsParameterQueryRequired = true]'
    expressions = {name: f"{_text(value)} {meta}" for name, value in parameters.items()}
    return Source(expressions, dedent(read).strip())


def mart_query(table: Table) -> str:
    """The mart's declared columns and no others, and then those that the import adds."""
    types = ",\n".join(
        f"        {{{_text(each.name)}, {_TYPES[each.data_type]}}}"
        for each in table.columns
        if not each.formula
    )
    steps = {
        "Mart": f"ReadMart({_text(table.mart)})",
        "Types": f"{{\n{types}\n    }}",
        "Chosen": "Table.SelectColumns(Mart[Rows], List.Transform(Types, List.First))",
        "Typed": "Table.TransformColumnTypes(Chosen, Types)",
    }
    last = "Typed"
    for number, column in enumerate((each for each in table.columns if each.formula), 1):
        added = f"{_text(column.name)}, each {column.formula}, {_TYPES[column.data_type]}"
        steps[f"Added{number}"] = f"Table.AddColumn({last}, {added})"
        last = f"Added{number}"
    body = ",\n".join(f"    {name} = {step}" for name, step in steps.items())
    return f"let\n{body}\nin\n    {last}"


def table_query(table: Table) -> str:
    """It only refers to the mart's query, so that steps which the user adds here can be kept."""
    return f"let\n    Source = #{_text(table.query)}\nin\n    Source"


def empty_query(*columns: str) -> str:
    return f"#table(type table [{', '.join(f'{name} = text' for name in columns)}], {{}})"


def _from_gold(lake: Lake, restricted: bool) -> tuple[dict[str, str], str]:
    """Files are taken from a folder's list, as the service cannot refresh from a computed path."""
    settings = lake.settings
    # Run from the wrong folder, the command would point the model at an empty lake.
    if settings.lake == "local" and not Gold(lake).current():
        raise PlatformError(
            f"There are no marts in {lake.address(settings.gold_folder)}. Run "
            "`hr-platform load`, or change to the folder that you loaded in."
        )
    list_files = "Folder.Contents" if settings.lake == "local" else "AzureStorage.DataLake"
    parameters, files = {"GoldFolder": lake.address(settings.gold_folder)}, "Gold"
    if restricted:
        parameters["RestrictedFolder"] = lake.address(settings.restricted_twin("gold"))
        files = f"if File[restricted] then {list_files}(RestrictedFolder) else Gold"
    return parameters, _FROM_GOLD.format(list_files=list_files, files=files)


def _from_warehouse(
    connector: Connector, dialect: Dialect, restricted: bool
) -> tuple[dict[str, str], str]:
    parameters = {
        **connector.parameters,
        "MartsSchema": dialect.spell(dialect.marts_schema),
    }
    rows = "Read(MartsSchema, mart)"
    if restricted:
        parameters["RestrictedSchema"] = dialect.spell(dialect.restricted_schema)
        twin = f"Read(RestrictedSchema, {_text(PERSON_MONTHS)})"
        rows = f"if mart = {_text(RESTRICTED_MART)} then {twin} else {rows}"
    read = _FROM_WAREHOUSE.format(source=connector.source, table=connector.table, rows=rows)
    return parameters, read


def _connector(output: Mapping[str, Any]) -> Connector | None:
    """The connector to the warehouse that dbt's profile names."""
    match output["type"]:
        case "fabric":
            return Connector(
                {"Server": output["host"].removesuffix(",1433"), "Database": output["database"]},
                "Sql.Database(Server, Database)",
                "Source{[Schema = schema, Item = name]}[Data]",
            )
        case "snowflake":
            if not output.get("warehouse"):
                raise UsageError(
                    "Power BI must name a Snowflake warehouse. Set HR_SNOWFLAKE_WAREHOUSE."
                )
            return Connector(
                {
                    "Server": output.get("host") or f"{output['account']}.snowflakecomputing.com",
                    "Warehouse": output["warehouse"].upper(),
                    "Database": output["database"].upper(),
                },
                "Snowflake.Databases(Server, Warehouse)"
                '{[Name = Database, Kind = "Database"]}[Data]',
                _BY_KIND,
            )
        case "exasol":
            return Connector({"Server": output["dsn"]}, 'Exasol.Database(Server, "Yes")', _BY_KIND)
    return None


def _text(value: str) -> str:
    """A text literal on one line, whatever the value holds."""
    escaped = value.replace('"', '""').replace("#(", "#(#)(")
    return '"' + "".join(c if c.isprintable() else f"#({ord(c):08X})" for c in escaped) + '"'
