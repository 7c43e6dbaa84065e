"""The docs, the help and the example settings are complete, and their links work."""

import pkgutil
import re
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import typer.main

import hr_platform
from hr_platform.cli.app import app
from hr_platform.config import AttributeRule, Config, Feed, load_config
from hr_platform.settings import VARIABLES, EnvSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


def test_the_example_lists_exactly_the_variables_that_are_read():
    for module in pkgutil.walk_packages(hr_platform.__path__, "hr_platform."):
        if not module.name.endswith(("__main__", "definitions")):
            import_module(module.name)
    read = {
        (field.validation_alias or f"HR_{name}").upper()
        for kind in descendants(EnvSettings)
        for name, field in kind.model_fields.items()
    }
    example = (ROOT / ".env.example").read_text(encoding="utf-8")
    assert set(re.findall(r"^# ([A-Z_]+)=", example, re.MULTILINE)) == read
    assert {f"HR_{name}" for name in VARIABLES} == {name for name in read if name.startswith("HR_")}


def test_init_writes_the_defaults_and_shows_every_key(site):
    site.run("init")
    written = site.folder / "hr.toml"
    assert load_config(written) == Config()

    text = re.sub(r'^# (?=\[|[\w" ]+ = )', "", written.read_text("utf-8"), flags=re.MULTILINE)
    shown = tomllib.loads(text)
    Config.model_validate(shown)
    defaults = Config().model_dump(mode="json", exclude={"columns", "attributes", "feeds"})
    for name, keys in defaults.items():
        # A key without a default shows an example.
        given = {key: value for key, value in keys.items() if value not in (None, [])}
        assert {key: shown[name][key] for key in given} == given
    assert {name: set(shown[name]) for name in defaults} == {
        name: set(keys) for name, keys in defaults.items()
    }
    assert set(shown["attributes"]["cost_pool"]) == set(AttributeRule.model_fields)
    assert set(shown["feeds"]["Contact"]) == set(Feed.model_fields) - {"keep"}


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_each_command_has_help_with_an_example(site, name):
    assert f"Example: hr-platform {name}" in site.run(name, "--help").output


def test_no_summary_of_a_command_is_cut_short(site):
    assert "..." not in site.run("--help").output.partition("Commands:")[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
