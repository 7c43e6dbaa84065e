import re
import shutil

import pytest

from hr_platform_tests.cli.test_faults import killed_at_each_step, needs_posix
from hr_platform_tests.site import Site

TRAINING = """
[feeds.Training]
folder = "training"
mode = "append"
types = { Hours = "integer" }
archive_pattern = "done_{filename}_{timestamp}{extension}"
"""


def test_a_feed_loads_its_own_folder_and_archives_by_its_pattern(site):
    site.configure(TRAINING)
    site.drop("deeper.csv", b"Id,Hours\n9,9\n", "unprocessed/training/old")
    site.drop("a.jsonl", b'{"Id": "01", "Hours": 2}', "unprocessed/training")
    file = site.export("b.csv", b"Id,Hours\n02,3\n")
    assert (
        "b.csv: would be loaded" in site.run("load", "--dry-run", "--feed", "Training", file).output
    )

    site.run("upload", "--feed", "Training", file)
    output = site.load("--feed", "Training", file).output
    site.load("--feed", "Training", file)

    assert "b.csv: loaded, 1 row for Training" in output
    assert site.query("SELECT Id, Hours FROM hr.Training ORDER BY Id") == [("01", 2), ("02", 3)]
    assert re.fullmatch(r"done_a_[\d_]{26}\.jsonl", site.names("processed/training")[0])
    assert site.states() == ["loaded", "loaded", "duplicate", "duplicate"]


def test_a_bad_row_holds_the_batch_until_it_is_corrected_and_sent_again(site, mail):
    site.configure(TRAINING)
    site.drop("a.csv", b"Id,Hours\n1,2\n", "unprocessed/training")
    site.drop("b.csv", b"Id,Hours\n2,=many\n", "unprocessed/training")

    assert "line 2, Hours: not a whole number" in site.load(expect=1).output

    held = site.lake / "held/training"
    errors = (held / "b.csv.errors.csv").read_text("utf-8-sig")
    assert errors.splitlines()[1] == "2,Hours,not a whole number,2,'=many"
    assert mail.subjects == ["hr-platform: 2 files found: 2 held"]
    site.change("withdraw", "b.csv", "--reason", "wrong", "--delete")
    shutil.move(held / "a.csv", site.lake / "unprocessed/training")
    site.drop("b.csv", b"Id,Hours\n2,3\n", "unprocessed/training")
    site.load()
    assert site.query("SELECT sum(Hours) FROM hr.Training") == [(5,)]
    assert site.states() == ["withdrawn", "loaded", "loaded"]
    assert site.names("held/training") == []


@needs_posix
def test_a_kill_at_any_step_never_appends_twice(tmp_path, blank_instance):
    site = Site(tmp_path / "site", blank_instance)
    site.configure(TRAINING)
    site.drop("a.csv", b"Id,Hours\n1,1\n", "unprocessed/training")
    site.load()
    for name, row in (("b.csv", b"2,10"), ("c.csv", b"3,100")):
        site.drop(name, b"Id,Hours\n" + row, "unprocessed/training")

    for killed in killed_at_each_step(site, "load", "--no-marts"):
        assert killed.query("SELECT sum(Hours) FROM hr.Training") in ([(1,)], [(111,)])
        killed.load()
        assert killed.query("SELECT sum(Hours) FROM hr.Training") == [(111,)]
        assert len(killed.names("processed/training")) == 3


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ('[feeds.A]\nfolder = "a"\nmode = "upsert"', "need a key"),
        ('[feeds.A]\nfolder = "../a"\nmode = "append"', "feeds.A.folder"),
        ('[feeds.factemployee]\nfolder = "a"\nmode = "replace"', "platform's own"),
        ('[feeds."A; DROP"]\nfolder = "a"\nmode = "replace"', "no name for a table"),
        ('[feeds.A]\nfolder = "a"\nmode = "append"\nkey = ["Id"]\ndrop = ["id"]', "uses Id"),
    ],
)
def test_a_wrong_declaration_is_refused(site, declaration, message):
    site.configure(declaration)
    assert message in site.load(expect=2).output
