"""What dbt's manifest says of the project: its models, its tests and what is published."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

Node = Mapping[str, Any]
# The one model of models/restricted/ that is published.
RESTRICTED_MART = "restricted_person_month"


@dataclass(frozen=True)
class Mart:
    """A model to publish: its name in dbt and in gold, and its table in the warehouse."""

    name: str
    schema: str
    table: str
    restricted: bool = False


@dataclass(frozen=True)
class Manifest:
    # The enabled models, tests and sources, by dbt's unique ID.
    nodes: Mapping[str, Node]
    adapter: str = ""

    @classmethod
    def read(cls, file: Path) -> Self:
        content = json.loads(file.read_bytes())
        # The tests of a disabled model stay among the nodes.
        every = content["nodes"] | content["sources"]
        enabled = {key: each for key, each in every.items() if each["config"]["enabled"]}
        return cls(enabled, content["metadata"]["adapter_type"])

    @property
    def models(self) -> list[Node]:
        """The models that become a table or a view."""
        models = (each for each in self.nodes.values() if each["resource_type"] == "model")
        return [each for each in models if not _is_ephemeral(each)]

    @property
    def tests(self) -> list[Node]:
        return [each for each in self.nodes.values() if each["resource_type"] == "test"]

    @property
    def marts(self) -> list[Mart]:
        return [
            Mart(each["name"], each["schema"], each["alias"], each["name"] == RESTRICTED_MART)
            for each in self.models
            if each["fqn"][1] == "marts" or each["name"] == RESTRICTED_MART
        ]

    def parents(self, node: Node) -> list[Node]:
        """The tables that a node reads, itself or through ephemeral models."""
        tables = []
        for key in node.get("depends_on", {}).get("nodes", ()):
            parent = self.nodes[key]
            tables += self.parents(parent) if _is_ephemeral(parent) else [parent]
        return tables

    def subject_of(self, test: Node) -> Node | None:
        """The model that a test is about: the one that declares it, or the only one it reads."""
        attached = self.nodes.get(test.get("attached_node") or "")
        found = [attached] if attached else self.parents(test)
        return found[0] if len(found) == 1 and found[0] in self.models else None

    def sees_restricted(self, node: Node) -> bool:
        """Whether it is in a restricted schema, or reads a table that is."""
        return any(
            each["schema"].lower().endswith("_restricted") for each in (node, *self.parents(node))
        )


def _is_ephemeral(node: Node) -> bool:
    return node["config"].get("materialized") == "ephemeral"
