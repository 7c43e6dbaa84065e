import pytest

from hr_platform.config import Feed
from hr_platform.privacy.feed_files import without_people
from hr_platform_tests.privacy.test_exports import A7


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.csv", "Who,N\na7,1\nA70,2\n", "Who,N\nA70,2\n"),
        ("a.csv", 'Who,N\nA7,"two\nlines",extra\nA1,2\n', "Who,N\nA1,2\n"),
        ("a.csv", "Who,N\nA7,1\nA1,2\nCount Of Employees In Report:2\n", "Who,N\nA1,2\n"),
        (
            "a.csv",
            'Who,N\nA1,2\n"Totals For Quillfeather, Ysolde:",9\n',
            "Who,N\nA1,2\nTotals For nobody:,\n",
        ),
        ("a.jsonl", '{"Who": "A7"}\n{"Who": "A7\n{"Who": "A70\n', '{"Who": "A70\n'),
    ],
    ids=range(5),
)
def test_their_rows_go_and_no_others(name, before, after):
    feed = Feed(folder="f", mode="append", person_column="Who")
    assert without_people(before.encode(), name, feed, [A7]).decode() == after


def test_a_number_matches_without_its_zeros():
    feed = Feed(folder="f", mode="append", person_column="Who", types={"Who": "integer"})
    erased = A7.model_copy(update={"associate_id": "007"})
    assert without_people(b"Who,N\n7,1\n70,2\n", "a.csv", feed, [erased]) == b"Who,N\n70,2\n"
