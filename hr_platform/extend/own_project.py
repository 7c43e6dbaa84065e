"""The user's models as dbt has parsed them."""

from dataclasses import dataclass
from pathlib import Path

from hr_platform.extend.model_files import ModelFiles
from hr_platform.marts.manifest import Manifest, Node
from hr_platform.marts.project import MartsProject
from hr_platform.warehouse.own_tables import TableName

# The name of their dbt project.
PACKAGE = "own"


def table_name(node: Node) -> TableName:
    return node["schema"].lower(), node["alias"].lower()


@dataclass(frozen=True)
class OwnProject:
    files: ModelFiles
    dbt: MartsProject
    manifest: Manifest

    @property
    def nodes(self) -> list[Node]:
        """The user's models and tests."""
        return [
            each
            for each in self.manifest.nodes.values()
            if each["package_name"] == PACKAGE and each["resource_type"] != "source"
        ]

    @property
    def tables(self) -> list[TableName]:
        """Each table or view that a build makes."""
        return [table_name(each) for each in self.nodes if each["relation_name"]]

    def file_of(self, node: Node) -> Path:
        return self.files.original(node["original_file_path"])
