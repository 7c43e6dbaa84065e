"""The demo, and a newcomer's mistakes: a wrong folder, a slip in .env, Ctrl+C."""

import csv
import errno
import signal

import pytest

from hr_platform import environment
from hr_platform.cli import setup
from hr_platform.errors import explain
from hr_platform_tests.cli.small_feed import declare
from hr_platform_tests.roster import roster
from hr_platform_tests.site import Site


def test_the_demo_ignores_the_users_settings_and_can_run_again(site, monkeypatch):
    monkeypatch.setattr(setup, "PEOPLE", 40)
    monkeypatch.setattr(setup, "MONTHS", 2)
    monkeypatch.setenv("HR_HOME", str(site.folder / "real"))
    (site.folder / ".env").write_text("HR_WAREHOUSE=mistyped", encoding="utf-8")
    site.configure("[mistyped")
    demo = Site(site.folder / "hr_demo")

    site.run("demo", "--no-ui")
    rules = (demo.folder / "hr.toml").read_text("utf-8") + "[alerts]\nsilence_days = 9\n"
    demo.configure(rules)
    site.run("demo", "--no-ui")

    with max(demo.folder.glob("exports/*.csv")).open(encoding="utf-8-sig") as newest:
        employees = {
            row["Associate ID"]
            for row in csv.DictReader(newest)
            if row["Position Status"] in ("Active", "Leave")
            and row["Worker Category Code"] not in ("CONT", "1099", "CT3P", "CONS")
            and not row["Hire Date"].endswith("2026")
        }
    report = (demo.lake / "reports/workforce.html").read_text("utf-8")
    assert f"{len(employees)} people at the end of December" in report
    assert demo.states() == ["loaded", "loaded"]
    assert (demo.folder / "hr.toml").read_text("utf-8") == rules
    assert not (site.folder / "real").exists()


def test_a_real_export_among_invented_ones_is_held_and_told_to_go_elsewhere(site):
    site.run("sample", "invented", "--people", 40, "--snapshots", 1)
    site.load(*site.folder.glob("invented/*.csv"))

    output = site.load(site.export("Employees_20260131.csv", roster(40)), expect=1).output

    assert "the invented company is loaded here" in output


def test_a_question_in_the_wrong_folder_names_the_folder_and_leaves_nothing(tmp_path):
    site = Site(tmp_path)

    for command, code in (("status", 0), ("verify", 0), ("report --out r.html", 1)):
        assert f"Nothing is loaded in {site.lake}" in site.run(*command.split(), expect=code).output

    assert list(tmp_path.iterdir()) == []


def test_the_first_file_in_a_folder_says_that_it_starts_an_installation(tmp_path):
    site = Site(tmp_path)

    first, second = (site.run("upload", site.export(day, roster(3))) for day in ("0131", "0228"))

    assert f"Starting a new installation in {site.home}" in first.output
    assert "new installation" not in second.output


def test_ctrl_c_in_a_step_stops_the_whole_command_and_a_load_finishes_it(site, monkeypatch):
    declare(site, "append")
    site.drop("0131", roster(5))
    site.drop("a.csv", b"Id,N\nx,1", "unprocessed/t")
    with monkeypatch.context() as patched:
        patched.setattr(
            "hr_platform.warehouse.warehouse.replace_date",
            lambda *_: signal.raise_signal(signal.SIGINT),
        )
        output = site.load(expect=130).output

    assert "Stopped. Nothing is lost" in output
    assert site.states() == ["waiting", "waiting"]
    site.load()
    assert (site.counts(), site.states()) == ({"0131": 5}, ["loaded", "loaded"])


@pytest.mark.parametrize(
    "line",
    [
        "HR_HOME: s3cret",
        "HR_HOME:s3cret",
        "set HR_HOME=s3cret",
        "$env:HR_HOME=s3cret",
        'HR_HOME="s3cret',
    ],
)
def test_a_line_of_dotenv_that_would_be_skipped_is_refused_and_not_quoted(site, line):
    (site.folder / ".env").write_text(f"# HR_LAKE: local\n\n{line}\n", encoding="utf-8")

    output = site.run("status", expect=2).output

    assert ".env, line 3: write it as NAME=value" in output
    assert "s3cret" not in output


def test_dotenv_may_have_other_programs_lines_and_must_be_utf_8(site):
    text = "export HR_HOME = elsewhere\r\nanother program's line\r\n"
    (site.folder / ".env").write_bytes(text.encode("utf-8-sig"))
    assert "elsewhere" in site.run("status").output

    # As Windows PowerShell's > writes it.
    (site.folder / ".env").write_bytes(text.encode("utf-16"))
    assert "Save it as UTF-8" in site.run("status", expect=2).output


@pytest.mark.parametrize(
    ("typed", "meant"), [("HR_WAREHOUS", "HR_WAREHOUSE"), ("hr_hoem", "HR_HOME")]
)
def test_a_mistyped_variable_is_refused_with_the_nearest_name(site, monkeypatch, typed, meant):
    monkeypatch.setenv("HR_ORACLE_PASSWORD", "of a dialect of the user's own")
    site.run("status")
    (site.folder / ".env").write_text(f"{typed}=fabric", encoding="utf-8")

    output = site.load(site.export("0131", roster(3)), expect=2).output

    assert (typed in output, meant in output, site.warehouse.exists()) == (True, True, False)


def test_the_shell_wins_over_dotenv_in_dagster_whatever_the_letter_case(site, monkeypatch):
    monkeypatch.setenv("hr_home", "from_the_shell")
    # Dagster's processes add the variables of .env.
    environment.apply(environment.with_shell_settings_saved() | {"HR_HOME": "from_dotenv"})

    environment.restore_shell_settings()

    assert "from_the_shell" in site.run("status").output


def test_a_file_that_is_open_in_excel_is_named_and_not_its_draft():
    refusal = PermissionError(errno.EACCES, "Access is denied", ".list-1", None, "leavers.xlsx")

    assert explain(refusal).startswith("Access is denied (leavers.xlsx). Close any program")
