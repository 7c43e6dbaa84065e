"""`verify` compares a feed's table with its files, and its cures work."""

import re
import shutil

import pytest

from hr_platform_tests.cli.small_feed import declare, rows, send
from hr_platform_tests.site import Site

pytestmark = pytest.mark.xdist_group("verify_feeds")


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("verify_feeds"), in_memory=True)
    declare(site, "upsert", 'newest_by = "N"')
    send(site, a="Quill,5 Tesk,1")
    send(site, b="Quill,4 Tesk,2")
    return site


@pytest.fixture
def site(loaded, tmp_path):
    shutil.copytree(loaded.folder, tmp_path, dirs_exist_ok=True)
    return Site(tmp_path, in_memory=True)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE hr.T SET N = 7 WHERE N = 5", "lacks 1 rows of its files, and has 1 "),
        ("DELETE FROM hr.T WHERE N = 5", "lacks 1 rows of its files, and has 0 "),
        ("INSERT INTO hr.T FROM hr.T", "lacks 0 rows of its files, and has 2 "),
        ("ALTER TABLE hr.T DROP N", "lacks the column N"),
        ("DROP TABLE hr.T", "T is missing"),
    ],
)
def test_a_difference_is_named_and_its_command_cures_it(site, damage, named):
    site.execute(damage)

    output = site.run("verify", expect=1).output

    assert named in " ".join(output.split())
    assert "Quill" not in output
    site.change(*re.search("Run `hr-platform ([^`]*)`", output)[1].split())
    assert rows(site) == "Quill,5 Tesk,2"
    site.run("verify")


def test_rows_and_columns_from_elsewhere_are_no_difference_and_nothing_changes(site):
    site.execute("UPDATE hr.T SET N = 9, LoadedAt = NULL WHERE N = 5")
    site.execute("ALTER TABLE hr.T ADD Remark TEXT DEFAULT 'theirs'")

    before = site.contents()

    assert "1 rows of T came from elsewhere" in site.run("verify").output
    assert site.contents() == before
