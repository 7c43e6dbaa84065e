"""An Associate ID that stands for several people merges nobody, and one person stays one."""

import pytest

from hr_platform_tests.adp.invented import as_csv, objections, read

NAMES = ["Legal First Name", "Preferred First Name", "Last Name", "Work Email"]


def read_with(associate_id, names, headers=NAMES):
    """Three ordinary rows, and then a position with `associate_id` for each of `names`."""
    rows = [[f"A{n}", f"P{n}", *[f"Word{n}"] * len(headers)] for n in range(3)]
    rows += [[associate_id, f"Q{n}", *each.split("|")] for n, each in enumerate(names)]
    export = read(as_csv([["Associate ID", "Position ID", *headers], *rows]))
    assert export.rows["AssociateID"].head(3).to_list() == ["A0", "A1", "A2"]
    return set(export.rows["AssociateID"].slice(3)), export.shared_ids, objections(export)


@pytest.mark.parametrize(
    "written", ["TBD", "n/a", "NA", "0", "000000000", "XXXXX", "***-**-****", "-"]
)
def test_a_placeholder_on_several_rows_is_blank_even_without_names(written):
    assert read_with(written, ["|||"] * 2) == ({""}, 2, "")


@pytest.mark.parametrize(("written", "stored"), [("TBD", ""), ("NA", "NA"), ("0", "0")])
def test_on_one_row_only_a_certain_placeholder_is_blank(written, stored):
    assert read_with(written, ["Ann||Oak|"])[0] == {stored}


@pytest.mark.parametrize(
    ("names", "headers"),
    [
        (["Ann||Oak|", "Bob||Elm|"], NAMES),
        (["Ann|NULL|Oak|hr@x.example", "Bob|NULL|Elm|hr@x.example"], NAMES),
        (["Ann||Oak|", "|||", "Ann||Yew|", "Bob||Elm|"], NAMES),
        (["Oak", "Elm", "Yew"], ["Last Name"]),
        (["Oak, Ann M", "Elm, Bob M"], ["Payroll Name"]),
        (["Ann Oak", "Bob Elm"], ["Name"]),
    ],
    ids=range(6),
)
def test_an_id_with_different_peoples_names_is_blank(names, headers):
    assert read_with("G7", names, headers) == ({""}, len(names), "")


@pytest.mark.parametrize(
    "other",
    [
        "Zoë||Oak|",
        "ZOE M||OAK|",
        "Zoë||Elm|",
        "Zoë|Zo|Oak|",
        "Zoey|Zoë|Oak-Elm|",
        "Zed||Oak|z@x.example",
        "|||",
    ],
)
def test_one_person_with_two_positions_keeps_their_id(other):
    assert read_with("G7", ["Zoë||Oak|z@x.example", other]) == ({"G7"}, 0, "")


@pytest.mark.parametrize(
    ("names", "headers"), [(["Ann||Oak|", "Bob||Oak|"], NAMES), (["Oak", "Elm"], ["Last Name"])]
)
def test_names_that_leave_it_open_hold_the_file_and_a_release_merges_nobody(names, headers):
    ids, count, reason = read_with("G7", names, headers)
    assert (ids, count) == ({""}, 2)
    assert reason.startswith("line 5, Associate ID: also on a row with another name")


def test_one_masked_id_on_every_row_is_nobodys():
    export = read(as_csv([["Associate ID", "Position ID"], *(["G0", f"P{n}"] for n in range(6))]))
    assert (set(export.rows["AssociateID"]), export.shared_ids) == ({""}, 6)


def test_a_total_line_may_count_the_people_without_an_id():
    rows = [["A1", "P1"], ["A1", "P2"], ["TBD", "P3"], ["TBD", "P4"]]
    data = as_csv([["Associate ID", "Position ID"], *rows, ["Count Of Employees In Report:3"]])
    assert objections(read(data)) == ""
