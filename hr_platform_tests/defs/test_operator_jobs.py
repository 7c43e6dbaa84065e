"""What an operator is told by a run of their own, and by the check on held files."""

import dagster as dg
import pytest
import yaml

from hr_platform.defs.operator_jobs import EraseConfig, ReleaseConfig, WithdrawConfig
from hr_platform_tests.roster import roster
from hr_platform_tests.site import file_name

LEFT = {2: {"Position Status": "Terminated", "Termination Date": "01/15/2025"}}


def held_check(daemon):
    key = dg.AssetCheckKey(dg.AssetKey("export_intake"), "no_file_held")
    return daemon.instance.get_latest_asset_check_evaluation_record(key).evaluation


@pytest.mark.parametrize("config", [ReleaseConfig, WithdrawConfig, EraseConfig])
def test_yaml_reads_each_field_as_its_name(config):
    assert [yaml.safe_load(name) for name in config.model_fields] == list(config.model_fields)


def test_held_files_are_a_table_with_their_ids_and_no_advice_for_the_command_line(site, daemon):
    files = [site.export("0131", roster(20)), site.export("0228", roster(3))]
    site.load(*files, site.export("Employees.csv", roster(20)), expect=1)
    ids = {file["name"]: file["id"] for file in site.status()}

    check = held_check(daemon)

    table = check.metadata["files"]
    partial, undated = ([r.data[c.name] for c in table.schema.columns] for r in table.records)
    assert partial[:3] == [ids[file_name("0228")], file_name("0228"), "2025-02-28"]
    assert partial[3].startswith("17 of the 20 positions")
    assert undated == [ids["Employees.csv"], "Employees.csv", "no date", "no date in its name"]
    assert "release_file" in check.description


def test_releasing_an_undated_file_clears_the_check_and_its_error_file(site, daemon):
    site.load(site.export("Employees.csv", roster(5)), expect=1)

    status, outcome, said = daemon.launch(
        "release_file", name="Employees.csv", date="2025-01-31", reason="dated"
    )

    assert (status, outcome) == ("SUCCESS", "released")
    assert said.startswith("Employees.csv (5 rows for 2025-01-31; ID ")
    assert daemon.work() == ["intake_files", "load_snapshots", "refresh_marts"]
    assert held_check(daemon).passed
    assert (site.names("held"), site.counts()) == ([], {"0131": 5})


def test_a_file_that_is_held_again_fails_the_run(site, daemon):
    site.load(site.export("0131", roster(20)), site.export("Employees.csv", roster(3)), expect=1)

    status, outcome, said = daemon.launch(
        "release_file", name="Employees.csv", date="2025-02-28", reason="dated"
    )

    assert (status, outcome) == ("FAILURE", "held again")
    assert "3 rows for 2025-02-28" in said
    assert "is held again: 17 of the 20 positions" in said


def test_a_release_that_a_later_file_outranks_says_that_it_will_not_load(site, daemon):
    files = {"0131": 20, "0228": 3, "0228_09": 20}
    site.load(*(site.export(name, roster(rows)) for name, rows in files.items()), expect=1)

    _, outcome, said = daemon.launch("release_file", name=file_name("0228"), reason="checked")

    assert outcome == "superseded"
    assert f"will not be loaded: its date has a later file, {file_name('0228_09')}" in said


def test_a_withdrawal_names_the_file_and_says_what_its_date_comes_from(site, daemon):
    site.load(site.export("0131", roster(5)), site.export("0131_09", roster(6)))

    _, outcome, said = daemon.launch("withdraw_file", name=file_name("0131_09"), reason="wrong")
    assert outcome == "withdrawn"
    assert said.startswith(f"{file_name('0131_09')} (6 rows for 2025-01-31; ID ")
    assert f"2025-01-31 now comes from {file_name('0131')}" in said

    _, outcome, said = daemon.launch(
        "withdraw_file", name=file_name("0131"), reason="wrong", delete=True
    )
    assert outcome == "withdrawn and deleted"
    assert "No accepted file has 2025-01-31 now" in said

    assert daemon.launch("withdraw_file", name="x.csv", reason="x")[:2] == ("FAILURE", "not done")


def test_an_erasure_says_whether_it_erased(site, daemon):
    site.load(site.export("0131", roster(3, LEFT)))
    name = "SELECT LastName FROM hr.FactEmployee WHERE AssociateID = 'A2'"

    status, _, said = daemon.launch("erase_people", associate_ids=[], confirm=True)
    assert status == "FAILURE"
    assert said.startswith("Nothing was erased")

    _, outcome, said = daemon.launch("erase_people", associate_ids=["A2"])
    assert outcome == "trial, nothing erased"
    assert said.splitlines()[-1].startswith("This was a trial: nothing was erased.")
    assert site.query(name) == [("Last2",)]

    result = daemon.launch("erase_people", associate_ids=["A2"], confirm=True)
    assert result[:2] == ("SUCCESS", "erased")
    assert site.query(name) != [("Last2",)]
