"""The rules of the source tree that import-linter cannot hold."""

import re
from collections import Counter
from pathlib import Path

import hr_platform

PACKAGE = Path(hr_platform.__file__).parent
MODULES = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]


def modules_with(pattern):
    return [each.name for each in MODULES if re.search(pattern, each.read_text("utf-8"))]


def test_no_two_modules_share_a_name():
    assert [name for name, count in Counter(m.name for m in MODULES).items() if count > 1] == []


def test_nothing_private_of_dagster_is_named():
    assert modules_with(r"\b(dagster\w*|dg)\._") == []


def test_one_module_changes_the_environment():
    changes = r"os\.environ(\[.*\] =|\.(update|setdefault|pop|clear))|load_dotenv"
    assert modules_with(changes) == ["environment.py"]
