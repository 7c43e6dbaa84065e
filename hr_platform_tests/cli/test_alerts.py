import os
import sqlite3
from contextlib import closing

import pytest

from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.site import file_name

NAME, ADDRESS, SSN = "Quillfeather", "qf7731@home.example", "987-65-4321"
PLANTED = {"Last Name": NAME, "Personal Contact: Personal Email": ADDRESS, "Tax ID (SSN)": SSN}


def test_a_batch_is_one_message_and_a_held_file_is_reported_once(site, mail):
    files = [site.export(day, roster(n)) for day, n in (("0131", 40), ("0228", 5), ("0331", 41))]

    site.load(*files, expect=1)
    site.configure("[holds]\ncompany_min_people = 4")
    site.load()

    assert mail.subjects == ["hr-platform: 3 files found: 1 held, 2 loaded"]
    assert f"{file_name('0228')}: held, 35 of the 40 positions" in mail.bodies[0]
    assert f"{file_name('0331')}: loaded, 41 rows" in mail.bodies[0]


def test_a_failure_is_reported_once_until_a_run_succeeds(site, mail):
    site.drop("0131", roster(5))

    for _ in range(2):
        site.warehouse.write_bytes(b"not a database" * 1000)
        site.load(expect=1)
        site.load(expect=1)
        site.warehouse.unlink()
        site.load()

    assert [subject.removeprefix("hr-platform: ") for subject in mail.subjects] == [
        "intake_files failed",
        "1 file found: 1 loaded",
        "intake_files failed",
    ]


def test_a_mail_server_that_is_down_fails_no_load_and_misses_nothing(site, mail):
    mail.stop()
    site.load(site.export("0131", roster(5)))
    assert "could not be delivered" in site.log()

    mail.start()
    site.load(site.export("0228", roster(5)))

    assert mail.subjects == ["hr-platform: 2 files found: 2 loaded"]


def test_a_dead_channel_does_not_make_the_others_hear_it_twice(site, mail, monkeypatch):
    dead = f"mailto://127.0.0.1:{free_port()}?from=hr@corp.example&to=team@corp.example"
    monkeypatch.setenv("HR_ALERT_URLS", f"{dead} {os.environ['HR_ALERT_URLS']}")

    site.load(site.export("0131", roster(5)))
    site.load()

    assert mail.subjects == ["hr-platform: 1 file found: 1 loaded"]


def test_with_nothing_configured_alerts_go_to_the_log_at_its_level(site, monkeypatch):
    monkeypatch.setenv("HR_LOG_LEVEL", "warning")
    site.load(site.export("0131", roster(5)))
    site.load(site.export("Employees.csv", roster(5)), expect=1)

    assert "Employees.csv: held, no date in its name" in site.log()
    assert "1 loaded" not in site.log()


@pytest.mark.stored_instance
def test_planted_details_reach_no_log_alert_terminal_or_dagster_storage(site, mail, monkeypatch):
    monkeypatch.setenv("HR_LOG_LEVEL", "DEBUG")

    def planted(changes=None):
        return roster(10, {10: PLANTED | (changes or {})})

    files = [
        site.export("0131", f"Run by {NAME}\n".encode() + as_csv(planted())),
        site.export("0201", planted({"Hire Date": NAME})),
        site.export("0202", planted({"Position ID": ""})),
        site.export("0203", planted({"Last Name": NAME * 30})),
        site.export("0204", as_csv(planted()).replace(b"Analyst", b"An,alyst")),
        site.export("0205", f"{NAME},{ADDRESS},{SSN}\n".encode()),
        site.export("0206", as_csv(planted()) + f"Totals For {NAME}:\n".encode()),
    ]
    said = [site.run("load", "--dry-run", *files, expect=1), site.load(*files, expect=1)]
    said.append(site.change("release", file_name("0201"), "--reason", "checked"))

    def fail_quoting_a_cell(*_):
        raise ValueError(f"cannot convert '{NAME}' or '{SSN}'")

    monkeypatch.setattr("hr_platform.warehouse.warehouse.replace_date", fail_quoting_a_cell)
    said += [site.change("backfill", expect=1), site.run("status"), site.run("status", "--json")]

    texts = [result.output for result in said] + mail.bodies + mail.subjects
    for database in (site.home / "dagster").rglob("*.db"):
        with closing(sqlite3.connect(database)) as connection:
            texts += connection.iterdump()
    assert any("Unexpected ValueError" in body for body in mail.bodies)
    for detail in (NAME, ADDRESS, SSN):
        assert not [text for text in texts if detail in text]
        for folder in ("logs", "dagster", "lake/receipts"):
            assert files_holding(site.home / folder, detail) == []
    originals = {file.name for file in files}
    assert {path.name for path in files_holding(site.home, SSN)} == originals
