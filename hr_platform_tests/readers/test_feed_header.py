"""A feed's headers in other spellings, renamed, or missing. All the people are invented."""

import pytest

from hr_platform.config import Feed
from hr_platform.readers.feed_file import FeedOptions, read_feed_file
from hr_platform.readers.feed_header import spelled_like
from hr_platform.readers.limits import UnreadableFile
from hr_platform_tests.readers.test_feed_file import table
from hr_platform_tests.roster import as_csv, person


def read(text, stored=(), **declared):
    feed = Feed(folder="f", mode="append", **declared)
    return read_feed_file(text.encode(), "a.csv", FeedOptions(feed, stored=tuple(stored)))


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        (["LAST_NAME", "New"], ["Last Name"], ["Last Name", "New"]),
        (["Last_Name"], ["Last Name", "Last_Name"], ["Last_Name"]),
        (["LastName"], ["Last Name", "Last_Name"], ["Last Name"]),
        (["Employee", "Employee #"], ["Employee#"], ["Employee", "Employee#"]),
        (["Bonus $"], ["Bonus %"], ["Bonus $"]),
        (["Bonus"], ["Bonus %", "Bonus $"], ["Bonus"]),
        (["Pay ($)"], ["Pay"], ["Pay"]),
    ],
)
def test_a_header_takes_the_known_spelling_of_its_own_column(names, known, expected):
    assert spelled_like(names, known) == expected


def test_the_declaration_and_the_table_match_in_any_spelling():
    file = read(
        "EMP_ID,E-Mail,S.S.N.,Hours_Done\nA1,a@b.example,9,2\n",
        ["EmpId", "Email", "Email Domain"],
        key=["Emp Id"],
        split_email="e mail",
        drop=["SSN"],
        types={"Hours Done": "integer"},
    )
    assert table(file) == {
        "EmpId": ["A1"],
        "Email": ["a@b.example"],
        "Hours Done": [2],
        "e mailUserName": ["a"],
        "Email Domain": ["b.example"],
    }


@pytest.mark.parametrize(
    ("stored", "declared", "is_held"),
    [
        ([], {}, True),
        (["Associate ID", "Course"], {"person_column": "Associate ID"}, True),
        ([], {"keep": ["Associate ID", "Course"]}, True),
        ([], {"keep": ["Associate ID", "Hire Date"]}, False),
        (list(person(1))[:-2], {}, False),
    ],
)
def test_an_employee_export_is_held_unless_the_feed_has_its_columns(stored, declared, is_held):
    file = read(as_csv([person(1)]).decode(), stored, **declared)
    assert ("employee export" in file.reason, file.rows) == (is_held, 1)


def test_headers_that_differ_only_in_a_sign_stay_two_columns():
    assert table(read('{"Pay %": 1, "Pay $": 2}')) == {"Pay %": ["1"], "Pay $": ["2"]}


@pytest.mark.parametrize(
    "text", ["Id,Tax No\n1,987654321\n", '{"Id": 1, "Tax No": 987654321}', ",Id\n987654321,1\n"]
)
def test_a_column_that_may_be_a_dropped_one_renamed_is_never_read(text):
    file = read(text, ["Id"], drop=["SSN"])

    assert "it lacks SSN, which is under `drop`, and has the new" in file.reason
    assert table(file) == {"Id": ["1"]}
    with pytest.raises(UnreadableFile, match="it lacks SSN"):
        read(text, drop=["SSN"], key=["Id"])


def test_a_dropped_column_may_go_and_a_new_one_may_come():
    assert read("Id\n1\n", ["Id"], drop=["SSN"]).reason == ""
    assert read("Id,SSN,Team\n1,2,3\n", ["Id"], drop=["SSN"]).reason == ""
    assert read("Id,Team\n1,3\n", ["Id"], drop=["SSN"], types={"Team": "text"}).reason == ""


@pytest.mark.parametrize(
    "text",
    [
        "Ysolde,Quillfeather,Sales\nTam,Oakhollow,Plant\n",
        "Ysolde Quillfeather\nTam Oakhollow\n",
        "Ysolde,Quillfeather\n",
        "A7,Quillfeather,N/A\nA8,Oakhollow,5\n",
        "Quillfeather,987-65-4321,Manager\nOakhollow,987-65-4322,Clerk\n",
        "Tam,Oakhollow,Clerk\nYsolde,Quillfeather,Manager\nOdo,Fenwhistle,Clerk\n",
        '{"quillfeather@a.example": 1}',
    ],
    ids=range(7),
)
@pytest.mark.parametrize(
    "known",
    [
        {},
        {"drop": ["SSN"]},
        {"drop": ["Manager"]},
        {"types": {"Hours": "integer"}},
        {"keep": ["Id"]},
        {"stored": ["First", "Last", "Manager"]},
    ],
    ids=str,
)
def test_a_row_is_never_taken_for_the_header(text, known):
    with pytest.raises(UnreadableFile) as refusal:
        read(text, **known)
    assert "quillfeather" not in str(refusal.value).lower()


@pytest.mark.parametrize(
    ("text", "declared"),
    [
        ("FirstName,Squad\nYsolde,Red\n", {}),
        ("Fruit,Weight\nPear,5\n", {}),
        ("Fruit,Colour\nPear,Green\n", {"types": {"Fruit": "text"}}),
        ("Fruit,2024,2025\nPear,5,6\n", {"key": ["Fruit"]}),
    ],
)
def test_a_real_header_is_known_by_its_words_its_columns_or_the_declaration(text, declared):
    assert list(table(read(text, **declared))) == text.split("\n")[0].split(",")
