"""Which files `fetch` takes from a real OpenSSH server, when, and with which time."""

import os
import time
from datetime import UTC, datetime

import pytest

from hr_platform import progress
from hr_platform.ingest.sftp import fetch, fetched
from hr_platform.installation import load_lake_and_rules
from hr_platform.lake.local import LocalStore
from hr_platform.lake.uploads import arrivals
from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.services.sftp import listening, make_key, public_line, relay

MORNING = datetime(2025, 1, 31, 6)
EXPORT = as_csv(roster(6))
LARGE = bytes(range(256)) * 2000


def waiting():
    """The name, snapshot time and bytes of each file in unprocessed/, as intake will see them."""
    lake, config = load_lake_and_rules()
    found = arrivals(lake, lake.exports, config, lake.exports.waiting_files(), [])
    return sorted((each.name, each.snapshot_time, lake.store.read(each.path)) for each in found)


def test_the_same_name_and_bytes_on_three_days_are_three_snapshots(site, sftp):
    for day in (29, 30, 31):
        sftp.put("Employees.csv", EXPORT, MORNING.replace(day=day))
        assert f"as of 2025-01-{day} 06:00" in site.run("fetch").output
        if day == 29:
            site.load()
    site.load()
    assert site.counts() == {"0129": 6, "0130": 6, "0131": 6}


def test_each_file_has_its_own_time_and_the_server_is_left_as_it_was(site, sftp, waits):
    site.configure("[sensor]\nsettle_seconds = 7")
    sftp.put("K1A.csv", b"same", MORNING)
    sftp.put("K2B.CSV", b"same", MORNING.replace(minute=5))
    sftp.put("Employees_20241231.csv", b"dated", MORNING)
    for name, content in {"empty.csv": b"", "K3C.csv.part": b"half", ".K4D.csv": b"half"}.items():
        sftp.put(name, content)
    (sftp.folder / "old").mkdir()
    (sftp.folder / "broken.csv").symlink_to("nowhere")

    def on_server():
        return {each.name: each.lstat().st_ctime_ns for each in sftp.folder.iterdir()}

    before = on_server()
    site.run("fetch")
    assert "nothing new" in site.run("fetch").output
    assert waiting() == [
        ("Employees_20241231.csv", datetime(2024, 12, 31), b"dated"),
        ("K1A.csv", MORNING, b"same"),
        ("K2B.CSV", MORNING.replace(minute=5), b"same"),
    ]
    assert waits == [7]
    assert on_server() == before


def test_the_modified_time_is_read_in_this_machines_zone(site, sftp, monkeypatch):
    sftp.put("Employees.csv", b"rows", datetime(2025, 2, 1, 2, tzinfo=UTC))
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "EST5")
            time.tzset()
            site.run("fetch")
    finally:
        time.tzset()
    assert waiting() == [("Employees.csv", datetime(2025, 1, 31, 21), b"rows")]


def test_a_file_that_is_still_being_written_is_left_until_it_is_whole(site, sftp, monkeypatch):
    file, lines = sftp.put("Growing.csv", b"start", MORNING), [b"+"] * (fetch.MOST_WAITS + 2)
    sftp.put("Whole.csv", b"whole", MORNING)

    def write_on(seconds):
        if lines:
            file.write_bytes(file.read_bytes() + lines.pop())

    monkeypatch.setattr(fetch, "sleep", write_on)
    assert "Growing.csv is still being written" in site.run("fetch").output
    assert site.names("unprocessed") == ["Whole.csv"]
    site.run("fetch")
    assert waiting()[0][2] == b"start" + b"+" * (fetch.MOST_WAITS + 2)


def test_a_file_that_is_rewritten_during_its_download_is_downloaded_again(site, sftp, monkeypatch):
    file, other = sftp.put("Employees.csv", LARGE, MORNING), LARGE[::-1]
    later = MORNING.replace(hour=7)

    def rewrite(task, done=0, total=None):
        if done and file.read_bytes() != other:
            file.write_bytes(other)
            os.utime(file, (later.timestamp(),) * 2)

    monkeypatch.setattr(progress, "advance", rewrite)
    site.run("fetch")
    assert waiting() == [("Employees.csv", later, other)]


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dropped_connection_leaves_nothing_and_is_tried_again(site, sftp, monkeypatch):
    sftp.put("Employees.csv", LARGE, MORNING)
    # In the download, in the key exchange, and in the download again; then one try that lasts.
    cuts = [200_000, 500, 100_000, 300_000, 10**9]
    with listening(lambda client: relay(client, sftp.port, cuts.pop(0))) as port:
        monkeypatch.setenv("HR_SFTP_URL", sftp.url(port=port))
        assert "dropped the connection" in site.run("fetch", expect=1).output
        files = [each for each in site.folder.rglob("*") if each.is_file()]
        assert not any(LARGE[:256] in each.read_bytes() for each in files)
        site.run("fetch")
    assert waiting() == [("Employees.csv", MORNING, LARGE)]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("write", ["dates", "unprocessed", "fetched"])
def test_a_fetch_that_is_killed_before_any_write_is_finished_once(site, sftp, monkeypatch, write):
    sftp.put("Employees.csv", EXPORT, MORNING)
    real = LocalStore.write

    def dying(self, path, *arguments, **options):
        if write in path.split("/"):
            raise Killed
        real(self, path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(LocalStore, "write", dying)
        site.run("fetch")
    site.run("fetch")
    assert waiting() == [("Employees.csv", MORNING, EXPORT)]


@pytest.mark.parametrize("step", ["place", "give_time"])
def test_of_two_machines_only_one_takes_a_file(site, sftp, monkeypatch, step):
    sftp.put("Employees.csv", EXPORT, MORNING)
    module = fetch if step == "place" else fetched
    real = getattr(module, step)

    def overtaken(*arguments):
        monkeypatch.setattr(module, step, real)
        assert fetch.fetch(*load_lake_and_rules()).taken
        return real(*arguments)

    monkeypatch.setattr(module, step, overtaken)
    assert "nothing new" in site.run("fetch").output
    assert waiting() == [("Employees.csv", MORNING, EXPORT)]


def test_a_deleted_file_stays_out_even_if_the_record_of_its_fetch_is_lost(site, sftp):
    sftp.put("Employees.csv", EXPORT, MORNING)
    site.run("fetch")
    site.load()
    site.change("withdraw", "Employees.csv", "--delete", "--reason", "Wrong report")
    assert "nothing new" in site.run("fetch").output
    (record,) = (site.lake / "receipts" / "fetched").iterdir()
    record.unlink()
    assert "nothing new" in site.run("fetch").output
    assert waiting() == []


def test_files_that_cannot_be_taken_are_named_and_delay_no_other(site, sftp, mail):
    os.truncate(sftp.put("Huge.csv", b""), 2 * 2**30 + 1)
    sftp.put("Timeless.csv", b"rows", datetime.fromtimestamp(0))
    sftp.put("Whole.csv", b"rows")
    output = site.run("fetch", expect=1).output
    assert "Huge.csv was not fetched: it is past the limit of 2 GiB" in output
    assert "Timeless.csv has no date" in output
    assert "Huge.csv" not in site.run("fetch", expect=1).output
    assert site.names("unprocessed") == ["Whole.csv"]
    assert len(mail.messages) == 1


def test_a_file_that_the_account_may_not_read_is_taken_once_it_may(site, sftp, monkeypatch):
    sftp.put("Employees.csv", b"rows", MORNING)
    key = make_key(site.folder / "key")
    sftp.authorize(public_line(key), "-P open")
    with monkeypatch.context() as patch:
        patch.setenv("HR_SFTP_KEY_FILE", str(key))
        output = site.run("fetch", expect=1).output
    assert "Employees.csv cannot be read" in output and "Permission denied" in output
    site.run("fetch")
    assert waiting() == [("Employees.csv", MORNING, b"rows")]


@pytest.mark.parametrize("name", ["a/../../../x.csv", "/x.csv", "a\\..\\..\\x.csv", "C:x\n.csv"])
def test_a_name_cannot_leave_unprocessed(site, name):
    path = fetched.place(*load_lake_and_rules(), name, MORNING, b"rows")
    (stored,) = site.folder.rglob("*.csv")
    assert stored == site.lake / path and stored.parent.name == "unprocessed"
    assert not set(stored.name) & set("\\:\n")


def test_a_server_that_is_down_is_retried_and_alerts_once_for_each_outage(
    site, sftp, mail, waits, monkeypatch
):
    def fetch_from(port, expect):
        monkeypatch.setenv("HR_SFTP_URL", sftp.url(port=port))
        return site.run("fetch", expect=expect).output

    assert "cannot be reached: Connection refused" in fetch_from(free_port(), 1)
    assert waits == [2, 4]
    with listening(lambda client: None) as port:
        assert "ended the connection" in fetch_from(port, 1)
    assert mail.subjects == ["hr-platform: fetching failed"]
    fetch_from(sftp.port, 0)
    fetch_from(free_port(), 1)
    assert len(mail.messages) == 2


def test_an_alert_that_no_channel_took_is_sent_later(site, sftp, mail, monkeypatch):
    monkeypatch.setenv("HR_SFTP_URL", sftp.url(port=free_port()))
    mail.stop()
    site.run("fetch", expect=1)
    mail.start()
    site.run("fetch", expect=1)
    assert len(mail.messages) == 1
